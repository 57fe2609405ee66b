"""Review: comparing a memory with its neighbours, during a write or from the queue."""
