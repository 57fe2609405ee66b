"""The index inside Postgres."""
