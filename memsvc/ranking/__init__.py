"""Ranking and packing, as functions over plain data.

A search gives a pool of candidates, the memories that might answer a query. Each signal measures
one thing about every candidate, such as its cosine or its age, and a candidate's score is the
weighted sum of its signals. Packing then chooses the candidates that fit the token budget.
"""
