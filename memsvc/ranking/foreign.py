"""Queries in a language that the embedder cannot read: their terms lead."""

import numpy as np
from numpy.typing import NDArray

from memsvc.text.language import stop_terms

# Chosen on the first part of `python -m bench.languages`.
TOKENS_SHARE = 0.2  # of a match: tokens still show that two forms of a word are spelt alike
LONG_TERM = 8  # characters: a shorter term says less
STOP_WORD = 0.05  # what a stop word of the language counts, where another term counts 1
EVIDENCE = 1.5  # the match times this stands for cosine plus match in a memory's relevance


def led_by_terms(shares: NDArray[np.float32], terms: list[str], query: str) -> NDArray[np.float32]:
    """The shares of a query's tokens and then of these terms, with most of them on the terms."""
    of_tokens, of_terms = np.split(shares, [len(shares) - len(terms)])
    of_terms = of_terms * np.array([min(len(term), LONG_TERM) for term in terms], np.float32)
    stops = stop_terms(query)
    of_terms[[term in stops for term in terms]] *= STOP_WORD
    parts = [(TOKENS_SHARE, of_tokens), (1 - TOKENS_SHARE, of_terms)]
    return np.concatenate([share * part / part.sum() for share, part in parts if len(part)])
