"""The limits of a session, for requests and for imports alike."""

from memsvc.api import limits, validation
from memsvc.errors import InvalidArgument
from memsvc.patterns import conversation, extractive, hierarchical_summary
from memsvc.v1 import session_pb2 as pb

# Together with the largest set of summaries, these add up to less than HEAD_BYTES, so a session's
# head fits in any reply.
SYSTEM_BYTES = 512 * limits.KIB
TURNS_BYTES = 1024 * limits.KIB
WAITING_BYTES = 512 * limits.KIB
HEAD_BYTES = 3584 * limits.KIB
ORIGINAL_BYTES = 704 * limits.KIB  # so that a message with its content and payload fits in a turn
SYSTEM_MESSAGES = 256
EPISODE_BYTES = 16 * limits.KIB
RESULTS = 100
FRAMING = 8  # the most bytes that protobuf puts around a message in a list

_RANGES = {
    "window": (1, 1000),
    "trigger": (1, 2000),
    "chunk": (1, 1000),
    "fanout": (2, 8),
    "summary_chars": (extractive.SHORTEST_SUMMARY, 8000),
    "capacity": (1, conversation.CAPACITY),
}


def session_id(value: str) -> str:
    if not value:
        raise InvalidArgument("session_id: is empty; name the session")
    validation.name("session_id", value)
    return value


def options(pattern: int, given: pb.PatternOptions) -> pb.PatternOptions:
    """The options with their defaults filled in."""
    window = given.window or conversation.WINDOW
    defaults: dict[int, dict[str, int]] = {
        pb.PATTERN_SLIDING_WINDOW: {},
        pb.PATTERN_SUMMARY_COMPRESSION: {
            "trigger": 2 * window,
            "summary_chars": extractive.SUMMARY_CHARS,
        },
        pb.PATTERN_HIERARCHICAL_SUMMARY: {
            "chunk": hierarchical_summary.CHUNK,
            "fanout": hierarchical_summary.FANOUT,
            "summary_chars": hierarchical_summary.SUMMARY_CHARS,
        },
        pb.PATTERN_VECTOR_RETRIEVAL: {"capacity": conversation.CAPACITY},
        pb.PATTERN_STRUCTURED_EPISODIC: {"capacity": conversation.CAPACITY},
    }
    if pattern not in defaults:
        known = ", ".join(map(pb.Pattern.Name, defaults))
        raise InvalidArgument(f"pattern: is unknown; choose from {known}")
    values = {"window": window, **defaults[pattern]}
    for field, value in given.ListFields():
        if field.name not in values:
            raise InvalidArgument(
                f"options.{field.name}: does not apply to {pb.Pattern.Name(pattern)}; "
                f"it takes {', '.join(values)}"
            )
        values[field.name] = value
    for name, value in values.items():
        least, most = _RANGES[name]
        validation.between(f"options.{name}", value, window if name == "trigger" else least, most)
    return pb.PatternOptions(**values)


def message(field: str, said: pb.ChatMessage) -> None:
    validation.text(f"{field}.role", said.role, limits.NAME_BYTES)
    validation.names(f"{field}.tool_call_ids", said.tool_call_ids, conversation.CALLS)
    validation.names(f"{field}.more_tool_call_ids", said.more_tool_call_ids, conversation.CALLS)
    size(f"{field}.original", "has", len(said.original.encode()), ORIGINAL_BYTES)
    validation.name(f"{field}.tool_call_id", said.tool_call_id)
    length = len(said.content.encode()) + len(said.payload.encode())
    size(f"{field}.content", "has, with its payload,", length, limits.TEXT_BYTES)


def episode(field: str, given: pb.Episode) -> None:
    validation.text(f"{field}.action", given.action)
    validation.names(f"{field}.tags", given.tags, limits.TAGS)
    size(field, "has", given.ByteSize(), EPISODE_BYTES)


def k(value: int, default: int) -> int:
    validation.between("k", value, 0, RESULTS)
    return value or default


def size(field: str, subject: str, length: int, limit: int) -> None:
    if length > limit:
        raise InvalidArgument(
            f"{field}: {subject} {length:,} bytes, over the limit of {limit:,}; send less"
        )
