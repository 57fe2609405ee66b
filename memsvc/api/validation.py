"""Checks of request fields. Each error names the field and the remedy, and quotes no value."""

from collections.abc import Collection, Mapping

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from memsvc.api import limits
from memsvc.api.records import END_OF_TIME, SECOND
from memsvc.errors import InvalidArgument
from memsvc.v1.memory_pb2 import Entry
from memsvc.v1.record_pb2 import Kind

EARLIEST = -62_135_596_800 * SECOND  # the years 1 to 9999, which a Timestamp can hold
LATEST = END_OF_TIME - 1
BAD_PAGE_TOKEN = "page_token: is not one that this call gave; start again without it"


def message_size(request: Message) -> None:
    if (size := request.ByteSize()) > limits.MESSAGE_BYTES:
        raise InvalidArgument(
            f"request: is {size:,} bytes, over the limit of 4 MiB; send it in smaller parts"
        )


def kind(field: str, value: int) -> None:
    if value not in Kind.values():
        raise InvalidArgument(f"{field}: is unknown; give one of {', '.join(Kind.keys()[1:])}")


def entry(given: Entry, prefix: str = "") -> None:
    text(prefix + "text", given.text)
    name(prefix + "source", given.source)
    name(prefix + "key", given.key)
    names(prefix + "tags", given.tags, limits.TAGS)
    names(prefix + "supersedes", given.supersedes, limits.SUPERSEDES)
    kind(prefix + "kind", given.kind)
    metadata(prefix + "metadata", given.metadata)
    moment(given, "occurred_at", prefix)
    moment(given, "expires_at", prefix)


def name(field: str, value: str) -> None:
    """Check the size of a namespace, source, session id, key or request id. It may be empty."""
    _size(field, value, limits.NAME_BYTES, "shorten it")


def namespace_prefix(value: str) -> None:
    name("namespace_prefix", value)
    if not value:
        raise InvalidArgument("namespace_prefix: is set but empty; fill it in or leave it out")
    if value.endswith("/"):  # as `u/{user}` does when the user is missing
        raise InvalidArgument(
            "namespace_prefix: ends in /, as if its last part were missing; end it with a name, "
            "as in u/ann, which reaches u/ann and all under u/ann/"
        )


def text(field: str, value: str, limit: int = limits.TEXT_BYTES) -> None:
    if not value or value.isspace():
        raise InvalidArgument(f"{field}: is empty; give some text")
    _size(field, value, limit, "shorten or split it")


def names(field: str, values: Collection[str], limit: int) -> None:
    """Check a list of tags, keys or ids: at most `limit`, and none empty or too long."""
    count(field, values, limit)
    for place, value in enumerate(values):
        if not value:
            raise InvalidArgument(f"{field}[{place}]: is empty; fill it in or leave it out")
        name(f"{field}[{place}]", value)


def count(field: str, values: Collection[object], limit: int) -> None:
    if len(values) > limit:
        raise InvalidArgument(
            f"{field}: has {len(values):,} values, over the limit of {limit:,}; send fewer"
        )


def metadata(field: str, pairs: Mapping[str, str]) -> None:
    if not pairs:
        return
    if "" in pairs:
        raise InvalidArgument(f"{field}: has an empty key; name it")
    joined = "".join(key + value for key, value in pairs.items())
    _size(field, joined, limits.METADATA_BYTES, "move long values into the text")


def between(field: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:  # also refuses NaN
        raise InvalidArgument(f"{field}: is {value}; give a value from {low:,} to {high:,}")


def moment(message: Message, field: str, prefix: str = "") -> int | None:
    """Validate a Timestamp field and return it in microseconds, or `None` if it is unset."""
    if not message.HasField(field):
        return None
    stamp: Timestamp = getattr(message, field)
    micros = stamp.seconds * SECOND + stamp.nanos // 1000
    if not (0 <= stamp.nanos < 10**9 and EARLIEST <= micros <= LATEST):
        raise InvalidArgument(
            f"{prefix}{field}: is no time in the years 1 to 9999; count it in seconds since 1970"
        )
    return micros


def page_size(size: int) -> int:
    if size < 0:
        raise InvalidArgument("page_size: is negative; give 0 for the default")
    return min(size, limits.PAGE_SIZE) or limits.DEFAULT_PAGE_SIZE


def _size(field: str, value: str, limit: int, remedy: str) -> None:
    if (size := len(value.encode())) > limit:
        raise InvalidArgument(f"{field}: is {size:,} bytes, over the limit of {limit:,}; {remedy}")


def memory_id(value: str) -> None:
    if not value:
        raise InvalidArgument("id: is empty; name a memory")
    name("id", value)
