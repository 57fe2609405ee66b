"""The limits on imported files. They keep time and memory in proportion to the input.

There is no limit on the size of an export, or of a streamed file such as a chat history.
"""

from memsvc.errors import InvalidArgument

MIB = 1 << 20

# A file may expand to this many times its size, unpacked or as entries. Chats compress 4 to 20
# times.
EXPANSION = 100
FREE_EXPANSION_BYTES = 8 * MIB  # any file may expand to this size
DEPTH = 100  # the deepest nesting of brackets, lists or quotations
# An item is whatever must be in memory whole: a note, a file of entries, a conversation or a line
# of a transcript.
ITEM_BYTES = 128 * MIB
ITEM_VALUES = 2_000_000  # in one JSON item; a ChatGPT message has about 60


class OverLimit(InvalidArgument):
    """Raised for input that exceeds one of the import limits."""


def check_expansion(place: str, size: int, expanded: int) -> None:
    """Raise `OverLimit` if an input of `size` bytes has expanded too much, to `expanded` bytes."""
    if expanded > max(size * EXPANSION, FREE_EXPANSION_BYTES):
        raise OverLimit(f"{place}: expands to over {EXPANSION} times its size, which is the limit")


def check_depth(place: str, depth: int) -> None:
    if depth > DEPTH:
        raise OverLimit(f"{place}: nested too deeply; the limit is {DEPTH} levels")


def check_item(place: str, size: int, values: int = 0) -> None:
    """Raise `OverLimit` if one item has too many bytes (`size`) or too many values."""
    if size > ITEM_BYTES:
        raise OverLimit(f"{place}: one item is over the limit of {ITEM_BYTES // MIB} MiB")
    if values > ITEM_VALUES:
        raise OverLimit(f"{place}: one item is over the limit of {ITEM_VALUES:,} values")
