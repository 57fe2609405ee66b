"""Wraps a `tokenizer.json`, without padding or truncation.

Special tokens such as `[SEP]` or `</s>` are read as ordinary text when they occur in the input.
"""

import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import tokenizers

SPACE_MARKS = "▁ĠĊ"  # SentencePiece's space, and byte-level BPE's space and newline


class Piece(NamedTuple):
    letters: str  # empty unless the token is part of a word
    continues: bool  # it continues the word of the token before


class Tokenizer:
    """A model's tokenizer. It hides the differences between the tokenizers library 0.x and 1.x."""

    def __init__(self, path: Path) -> None:
        spec = json.loads(path.read_bytes())
        added = spec.get("added_tokens") or []
        self._special_ids = frozenset(token["id"] for token in added if token["special"])
        spec.update(
            padding=None,
            truncation=None,
            added_tokens=[token for token in added if not token["special"]],
        )
        vocabulary = spec["model"]["vocab"]
        if isinstance(vocabulary, list):
            # A Unigram model would still find `</s>` in its vocabulary. A leading space makes such
            # an entry unmatchable.
            for index in self._special_ids:
                if index < len(vocabulary):
                    vocabulary[index][0] = f" {vocabulary[index][0]}"
        self._size = len(vocabulary)
        loaded = tokenizers.Tokenizer.from_str(json.dumps(spec))
        self._compiled = hasattr(loaded, "compile")
        self._tokenizer = loaded.compile() if self._compiled else loaded
        self._continuation = spec["model"].get("continuing_subword_prefix")
        self._piece = functools.cache(self._read_piece)

    def ids(self, text: str) -> list[int]:
        """Return a text's token ids, with the special tokens that the model expects around them."""
        return list(self._tokenizer.encode(text).ids)

    def pair(self, first: str, second: str) -> tuple[list[int], list[int]]:
        """The ids of two texts as one input, and the segment of each id."""
        arguments = [(first, second)] if self._compiled else [first, second]
        encoding = self._tokenizer.encode(*arguments)
        return list(encoding.ids), list(encoding.type_ids)

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def sample(self, count: int) -> list[str]:
        """Return the text of about `count` word tokens, spread evenly over the vocabulary."""
        ids = range(0, self._size, max(self._size // count, 1))
        return [letters for each in ids if (letters := self._piece(each).letters)]

    def is_word(self, token_id: int) -> bool:
        """Whether a token is part of a word, and not a special token or punctuation."""
        return bool(self._piece(token_id).letters)

    def words(self, ids: Sequence[int]) -> list[str]:
        """Return, for each token that `is_word`, the whole word that it is part of."""
        words: list[list[str]] = [[]]
        for piece in map(self._piece, ids):
            if not (piece.letters and piece.continues):
                words.append([])
            if piece.letters:
                words[-1].append(piece.letters)
        return [word for pieces in words for word in ["".join(pieces)] * len(pieces)]

    def _read_piece(self, token_id: int) -> Piece:
        token = "" if token_id in self._special_ids else self._tokenizer.id_to_token(token_id) or ""
        if self._continuation:
            letters = token.removeprefix(self._continuation)
            continues = letters != token
        else:
            letters = token.lstrip(SPACE_MARKS)
            continues = letters == token
        return Piece(letters if any(map(str.isalnum, letters)) else "", continues)
