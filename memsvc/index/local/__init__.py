"""The in-process index, for every backend but Postgres."""
