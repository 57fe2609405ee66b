"""A shallow parser of English notes, and its word lists."""
