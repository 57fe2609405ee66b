"""Tells whether an embedder understands a text's language, judging by its tokenizer.

An English model splits foreign words into meaningless pieces. To it, any two texts in such a
language look alike, whatever they say.
"""

from functools import cached_property

from memsvc.models.tokenizer import Tokenizer
from memsvc.text import language
from memsvc.text.analyzer import STOP_WORDS

MOST_FOREIGN_TOKENS = 0.15  # a vocabulary with a larger share of non-ASCII tokens is multilingual
SAMPLED_TOKENS = 1000
PIECES_A_WORD = 1.3  # tokens per word; a text with more may be jargon, or not English


class Literacy:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer

    def reads(self, text: str) -> bool:
        """Whether the embedder understands the text's language.

        Cheap tests come first, because the last one has to load a language identifier.
        """
        words = language.prose_words(text)
        if language.is_plainly_english(words) or not self._knows_only_english:
            return True
        prose = " ".join(words)
        if prose.isascii() and self._tokenizer.count(prose) <= PIECES_A_WORD * len(words):
            return True
        return not language.is_other_language(words)

    @cached_property
    def _knows_only_english(self) -> bool:
        tokens = self._tokenizer.sample(SAMPLED_TOKENS)
        foreign = [token for token in tokens if not token.isascii()]
        if len(foreign) > MOST_FOREIGN_TOKENS * len(tokens):
            return False
        return self._tokenizer.count(" ".join(STOP_WORDS)) <= PIECES_A_WORD * len(STOP_WORDS)
