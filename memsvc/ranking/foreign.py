"""Weights for a query in a language that the embedder cannot read.

To an English embedder, any two texts in another language look alike. So exact matches of terms make
up most of the score.
"""

import numpy as np
from numpy.typing import NDArray

from memsvc.text.language import stop_terms

# These constants are tuned on the first part of `python -m bench.languages`.
TOKENS_SHARE = 0.2  # of the weight stays on tokens, which still match similar spellings
LONG_TERM = 8  # a term's weight grows with its length, up to this many characters
STOP_WORD = 0.05  # multiplies the weight of a stop word of the query's language
EVIDENCE = 1.5  # relevance uses the late match times this, in place of cosine plus late match


def led_by_terms(shares: NDArray[np.float32], terms: list[str], query: str) -> NDArray[np.float32]:
    """Rescale a query's weights so that its exact terms get most of the total, and return them.

    `shares` has a weight for each of the query's tokens, followed by one for each of `terms`. Among
    the terms, long ones gain weight and stop words lose it.
    """
    of_tokens, of_terms = np.split(shares, [len(shares) - len(terms)])
    of_terms = of_terms * np.array([min(len(term), LONG_TERM) for term in terms], np.float32)
    stops = stop_terms(query)
    of_terms[[term in stops for term in terms]] *= STOP_WORD
    parts = [(TOKENS_SHARE, of_tokens), (1 - TOKENS_SHARE, of_terms)]
    return np.concatenate([share * part / part.sum() for share, part in parts if len(part)])
