"""Candidate search: derived from storage, and rebuilt from it whenever in doubt."""
