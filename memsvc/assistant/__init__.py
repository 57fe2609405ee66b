"""All that serves a coding assistant: its hooks, the resident process, and their set-up."""
