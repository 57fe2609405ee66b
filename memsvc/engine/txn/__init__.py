"""Reading a namespace at one commit, and writing the next."""
