"""Messages that a hook could not deliver because of a mistake in the settings file.

Their store and namespace are unknown until the file is corrected. So they are saved, redacted, in a
folder under `held/`. The resident process stores them when a hook with the same flags next calls.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memsvc.assistant.paths import Place, absolute_store, digest, make_private, save, state_folder
from memsvc.assistant.resident.client import Json
from memsvc.setting_sources import Sources

EVENTS_WITH_MESSAGES = ("UserPromptSubmit", "Stop", "PostCompact")


def folder_for(sources: Sources) -> Path:
    """Return the folder shared by hooks with the same settings file, variables and flags.

    The store's absolute path counts too, since the same flags may name another store elsewhere.
    """
    store = absolute_store(sources.merged)
    identity = json.dumps([sources.path, sources.variables, sources.flags, store], sort_keys=True)
    return state_folder() / "held" / digest(identity)


def hold(folder: Path, event: Json) -> None:
    """Save an event's message, with its secrets redacted."""
    from memsvc.assistant.resident.redactor import Redactor  # slow to import

    session_id = event["session_id"]
    text = Redactor.continuing(session_id, folder).redact(session_id, event["text"])
    kept = event | {"text": text, "had_secrets": text != event["text"], "takes_context": False}
    save(folder / f"{event['at_ns']:020}-{digest(session_id)}.json", json.dumps(kept))


def release(folder: Path, place: Place) -> Iterator[Json]:
    """Yield the held events, oldest first, and delete each once it has been handled."""
    for path in folder.glob("*.secrets"):  # so that the process recognises those secrets too
        with suppress(OSError):
            make_private(place.sessions)
            path.replace(place.sessions / path.name)
    for path in sorted(folder.glob("*.json")):
        with suppress(OSError, ValueError):  # another call has taken it, or it is damaged
            yield json.loads(path.read_bytes())
        path.unlink(missing_ok=True)
