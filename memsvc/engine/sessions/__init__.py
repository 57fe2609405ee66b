"""SessionService, and what the rest of the engine needs of sessions."""
