"""What the supervisor and a worker say to each other, over a pipe for each one's requests."""

from enum import Enum, auto
from typing import NamedTuple

from memsvc.config import Settings


class Assignment(NamedTuple):
    """The first message to a worker."""

    settings: Settings
    is_leader: bool  # runs decay and review for all
    is_replacement: bool
    was_closed: bool  # the server asks for API keys


class Order(Enum):
    """From the supervisor. When it is carried out, the worker replies with its metrics."""

    REPORT = auto()
    PAUSE = auto()  # close the store, and hold every use of it
    RESUME = auto()


class Request(Enum):
    """From a worker, with one argument."""

    ALIVE = auto()  # a heartbeat
    READY = auto()
    FAILED = auto()  # the error that stops it
    METRICS = auto()  # -> those of the whole server
    KEYS = auto()  # whether it asks for API keys
    QUEUED = auto()  # the namespaces whose review queue it has added to
    TAKE_QUEUED = auto()  # -> those of all workers, since the last time
    PAUSE_OTHERS = auto()  # -> whether they are paused; if not, ask again
    RESUME_OTHERS = auto()
