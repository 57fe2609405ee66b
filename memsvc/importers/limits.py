"""The limits on what is imported. They keep time and memory in proportion to the input.

None limits the size of a file that is streamed, such as a chat export of gigabytes, or of a backup.
"""

from memsvc.errors import InvalidArgument

MIB = 1 << 20

# How many times its own size a file may give, unpacked or as entries. Chats pack 4 to 20 times.
EXPANSION = 100
FREE_EXPANSION_BYTES = 8 * MIB  # any file may give this much
DEPTH = 100  # of brackets, lists or quotes within each other
# An item is what must be held whole: a note, a file of entries, a conversation or a line of a
# transcript.
ITEM_BYTES = 128 * MIB
ITEM_VALUES = 2_000_000  # in an item of JSON; a message of ChatGPT has about 60


class OverLimit(InvalidArgument):
    """Input past one of these limits."""


def check_expansion(place: str, size: int, expanded: int) -> None:
    """Refuse `size` bytes that have given `expanded` bytes so far, if that is too many."""
    if expanded > max(size * EXPANSION, FREE_EXPANSION_BYTES):
        raise OverLimit(f"{place}: expands to over {EXPANSION} times its size, which is the limit")


def check_depth(place: str, depth: int) -> None:
    if depth > DEPTH:
        raise OverLimit(f"{place}: nested too deeply; the limit is {DEPTH} levels")


def check_item(place: str, size: int, values: int = 0) -> None:
    """Refuse an item that has `size` bytes and `values` values so far, if either is too many."""
    if size > ITEM_BYTES:
        raise OverLimit(f"{place}: one item is over the limit of {ITEM_BYTES // MIB} MiB")
    if values > ITEM_VALUES:
        raise OverLimit(f"{place}: one item is over the limit of {ITEM_VALUES:,} values")
