"""Resolves Logseq's block references: `((id))` stands for the text of the block with that id."""

import re
from collections.abc import Callable, Iterator

from memsvc.importers.outlines import PRIVATE
from memsvc.importers.rows import Notice

Lookup = Callable[[str], str | None]  # block id -> the block's text

_ID = r"[\da-f]{8}-[\da-f-]{27}"
# A reference, `((id))` or `[label](((id)))`. An embed, `{{embed ((id))}}`, does not match.
_REFERENCE = re.compile(
    rf"\[(?P<label>[^][\n]*+)\]\(\(\({_ID}\)\)\)|(?<!\{{\{{embed )\(\((?P<id>{_ID})\)\)"
)
# The first line of a block: a bullet or a heading. The group is its text.
_BLOCK = re.compile(r"(?:\s*+- +(?:#+ +)?|#+ +)(.*)")
_ID_LINE = re.compile(rf"\s*+id:: ({_ID})\s*")
_LONGEST = 1200  # characters; a longer block is not inlined, to keep notes small


def blocks_in(text: str) -> dict[str, str]:
    """Map each block id in a Logseq page to the block's first line. Stops at any `<private>`
    tag."""
    blocks, words = {}, ""
    for line in PRIVATE.split(text, maxsplit=1)[0].split("\n"):
        if block := _BLOCK.match(line):
            words = block[1].strip()
        elif (found := _ID_LINE.fullmatch(line)) and 0 < len(words) <= _LONGEST:
            blocks[found[1]] = words
    return blocks


def resolved(text: str, elsewhere: Lookup | None) -> str:
    """Return the text with each block reference replaced by its label, or else by the block's text.

    Blocks are looked up in this text, then through `elsewhere`. An unknown reference stays as it
    is.
    """
    if not _REFERENCE.search(text):
        return text
    own = blocks_in(text)

    def words(reference: re.Match[str]) -> str:
        if not (key := reference["id"]):
            return reference["label"]
        found = own.get(key)
        if not found and elsewhere:
            found = elsewhere(key)
        return found or reference[0]

    return _REFERENCE.sub(words, text)


def unresolved(text: str) -> Iterator[Notice]:
    for number, line in enumerate(text.split("\n"), 1):
        if reference := _REFERENCE.search(line):
            problem = "is in no block that was read; import the folder of the whole graph"
            yield Notice(number, f"{reference[0]} {problem}")
