"""Support for coding assistants: their hooks, the resident process, and their set-up."""
