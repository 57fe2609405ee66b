"""A `tokenizer.json` that neither pads nor cuts, and for which all text is only text."""

import json
from pathlib import Path

import tokenizers


class Tokenizer:
    """Works on tokenizers 0.x and 1.x, which agree on little but the file's format."""

    def __init__(self, path: Path) -> None:
        spec = json.loads(path.read_bytes())
        added = spec.get("added_tokens") or []
        self.special_ids = frozenset(token["id"] for token in added if token["special"])
        spec.update(
            padding=None,
            truncation=None,
            added_tokens=[token for token in added if not token["special"]],
        )
        vocabulary = spec["model"]["vocab"]
        if isinstance(vocabulary, list):
            # Unigram finds `</s>` in its vocabulary too, but never a piece that has a space.
            for index in self.special_ids:
                if index < len(vocabulary):
                    vocabulary[index][0] = f" {vocabulary[index][0]}"
        loaded = tokenizers.Tokenizer.from_str(json.dumps(spec))
        self._compiled = hasattr(loaded, "compile")
        self._tokenizer = loaded.compile() if self._compiled else loaded

    def ids(self, text: str) -> list[int]:
        """The model's input, with the control tokens around it."""
        return list(self._tokenizer.encode(text).ids)

    def pair(self, first: str, second: str) -> tuple[list[int], list[int]]:
        """The ids of two texts as one input, and the segment of each id."""
        arguments = [(first, second)] if self._compiled else [first, second]
        encoding = self._tokenizer.encode(*arguments)
        return list(encoding.ids), list(encoding.type_ids)

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def is_word(self, token_id: int) -> bool:
        """False for control tokens, the unknown token and punctuation."""
        if token_id in self.special_ids:
            return False
        piece = self._tokenizer.id_to_token(token_id) or ""
        return any(map(str.isalnum, piece.lstrip("ĠĊ")))  # byte-level marks of space and newline
