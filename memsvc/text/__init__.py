"""Text analysis that needs no model."""
