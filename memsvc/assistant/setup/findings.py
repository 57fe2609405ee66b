"""What `memsvc doctor` reports."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memsvc.errors import MemsvcError, cause_of

OK, NOTE, FAULT = "ok", "note", "FAULT"


class Finding(NamedTuple):
    level: str
    subject: str
    message: str  # of a fault: its cause, then its remedy


def caught(subject: str, findings: Iterable[Finding]) -> Iterator[Finding]:
    """An error ends this check alone, as its fault."""
    try:
        yield from findings
    except MemsvcError as error:
        yield Finding(FAULT, subject, str(error))
    except OSError as error:
        yield Finding(FAULT, subject, f"{cause_of(error)}; mend the path")
