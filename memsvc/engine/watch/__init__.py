"""The Watch RPC: follows a namespace's change log."""
