"""Saves the last error of a hook or the resident process, for `memsvc status`."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from memsvc.assistant.paths import Place, save, state_folder


def note(cause: str, place: Place | None) -> None:
    """Save a problem for the store at `place`, or for all stores if `place` is `None`."""
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    with suppress(OSError):  # `unwritable` reports this case
        save(_file(place), json.dumps({"time": time, "cause": cause}))


def last(place: Place | None) -> dict[str, str] | None:
    found = []
    for path in {_file(place), _file(None)}:
        with suppress(OSError, ValueError):
            found.append(json.loads(path.read_bytes()))
    return max(found, key=lambda problem: problem["time"], default=None)


def unwritable() -> str | None:
    """Return why the state folder cannot be written, as on a full disk, or `None` if it can."""
    try:
        save(probe := state_folder() / "probe", "probe")
        probe.unlink(missing_ok=True)
    except OSError as error:
        return f"cannot write to {state_folder()}: {error.strerror}"
    return None


def _file(place: Place | None) -> Path:
    return (place.state if place else state_folder()) / "problem.json"
