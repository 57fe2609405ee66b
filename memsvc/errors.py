"""The errors that callers see, and the one table that maps them to each protocol."""

import difflib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar


class MemsvcError(Exception):
    """Anything that memsvc reports. The message names the cause and, if there is one, a remedy."""

    code: ClassVar[str] = "INTERNAL"  # the name of the gRPC status
    http_status: ClassVar[int] = 500
    exit_code: ClassVar[int] = 1


class InvalidArgument(MemsvcError):
    """A bad value, or one past a limit. Nothing was written."""

    code, http_status, exit_code = "INVALID_ARGUMENT", 400, 2


class NotFound(MemsvcError):
    """The memory or session does not exist."""

    code, http_status, exit_code = "NOT_FOUND", 404, 3


class AlreadyExists(MemsvcError):
    """The session to create exists."""

    code, http_status, exit_code = "ALREADY_EXISTS", 409, 4


class Aborted(MemsvcError):
    """Somebody else changed it first. Read it again, then retry."""

    code, http_status, exit_code = "ABORTED", 409, 4


class FailedPrecondition(MemsvcError):
    """The request is sound, but the store or the memory is in no state to take it."""

    code, http_status, exit_code = "FAILED_PRECONDITION", 409, 4


class OutOfRange(MemsvcError):
    """The change log no longer reaches back to where a watch would go on."""

    code, http_status, exit_code = "OUT_OF_RANGE", 410, 4


class Unauthenticated(MemsvcError):
    """The API key is missing, unknown or revoked."""

    code, http_status, exit_code = "UNAUTHENTICATED", 401, 5


class PermissionDenied(MemsvcError):
    """The caller lacks the right or the namespace."""

    code, http_status, exit_code = "PERMISSION_DENIED", 403, 5


class ResourceExhausted(MemsvcError):
    """The store is full, or the server has too many calls at once."""

    code, http_status, exit_code = "RESOURCE_EXHAUSTED", 429, 6


class Unavailable(MemsvcError):
    """The server, the store or a model cannot be reached."""

    code, http_status, exit_code = "UNAVAILABLE", 503, 7


class DeadlineExceeded(MemsvcError):
    """The call ran out of time. A write may still have happened."""

    code, http_status, exit_code = "DEADLINE_EXCEEDED", 504, 8


class Cancelled(MemsvcError):
    """The caller gave up."""

    code, http_status, exit_code = "CANCELLED", 499, 8


# The errors that may pass by themselves, so that a later retry can succeed.
TRANSIENT = (Unavailable, DeadlineExceeded, ResourceExhausted, Cancelled)


def from_code(code: str, message: str) -> MemsvcError:
    """Return the error for a gRPC status name, such as "NOT_FOUND"."""
    kinds = {kind.code: kind for kind in MemsvcError.__subclasses__()}
    return kinds.get(code, MemsvcError)(message)


def did_you_mean(name: str, known: Iterable[str], otherwise: str) -> str:
    """Return "did you mean X?" if a known name resembles `name`, or else `otherwise`."""
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"did you mean {close[0]}?" if close else otherwise


def cause_of(error: BaseException) -> str:
    """Describe an error without quoting user text: memsvc's or the system's message, else its
    type."""
    if isinstance(error, MemsvcError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"unexpected {type(error).__name__}"


@contextmanager
def on_failure(undo: Callable[[], object]) -> Iterator[None]:
    """Call `undo` if the block raises, for example to close something that is half set up."""
    try:
        yield
    except BaseException:
        undo()
        raise
