"""`memsvc serve --workers N`: a supervisor, and the processes that share its ports and store."""
