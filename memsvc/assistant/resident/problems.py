"""The last thing that went wrong, kept for `memsvc status` because a hook cannot show it."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from memsvc.assistant.resident.paths import Place, save, state_folder
from memsvc.errors import MemsvcError


def cause_of(error: BaseException) -> str:
    """Only memsvc's own messages and the system's are sure to quote no user's text."""
    if isinstance(error, MemsvcError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"unexpected {type(error).__name__}"


def note(cause: str, place: Place | None) -> None:
    """Without a place, as when the settings cannot be read, every store shows it."""
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    with suppress(OSError):  # `unwritable` tells of that
        save(_file(place), json.dumps({"time": time, "cause": cause}))


def last(place: Place | None) -> dict[str, str] | None:
    found = []
    for path in {_file(place), _file(None)}:
        with suppress(OSError, ValueError):
            found.append(json.loads(path.read_bytes()))
    return max(found, key=lambda problem: problem["time"], default=None)


def unwritable() -> str | None:
    """Why no problem can be noted, as on a full disk."""
    try:
        save(probe := state_folder() / "probe", "probe")
        probe.unlink(missing_ok=True)
    except OSError as error:
        return f"cannot write to {state_folder()}: {error.strerror}"
    return None


def _file(place: Place | None) -> Path:
    return (place.state if place else state_folder()) / "problem.json"
