"""Decay: when an unused memory fades to a summary or to keywords, and what text it then has."""
