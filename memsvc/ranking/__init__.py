"""Ranking and packing, as functions over plain data."""
