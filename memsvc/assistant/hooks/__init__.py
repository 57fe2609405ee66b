"""What the hooks of a coding assistant remember, and what they add to its context."""
