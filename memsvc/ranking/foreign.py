"""Queries in a language that the embedder cannot read: their terms lead."""

import numpy as np
from numpy.typing import NDArray

# Chosen on the first part of `python -m bench.languages`.
TOKENS_SHARE = 0.2  # of a match: tokens still show that two forms of a word are spelt alike
LONG_TERM = 8  # characters. With no stop words for the language, a shorter term counts less.
EVIDENCE = 1.5  # the match times this stands for cosine plus match in a memory's relevance


def led_by_terms(shares: NDArray[np.float32], terms: list[str]) -> NDArray[np.float32]:
    """The shares of a query's tokens and then of these terms, with most of them on the terms."""
    of_tokens, of_terms = np.split(shares, [len(shares) - len(terms)])
    of_terms = of_terms * np.array([min(len(term), LONG_TERM) for term in terms], np.float32)
    parts = [(TOKENS_SHARE, of_tokens), (1 - TOKENS_SHARE, of_terms)]
    return np.concatenate([share * part / part.sum() for share, part in parts if len(part)])
