"""Fetches a model's files into the hub's cache. Slow to import."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from memsvc.errors import InvalidArgument, Unavailable
from memsvc.models.references import COMMIT, Reference

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read on import

import huggingface_hub as hub
from huggingface_hub import constants
from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

TIMEOUT_SECONDS = 10
_SHA256 = re.compile(r"[0-9a-f]{64}")  # the ETag of a large file


def fetch(
    model: Reference, needs: Sequence[Sequence[str]], optional: Sequence[str], repository: Path
) -> str:
    """Fetch the first file on offer of each group in `needs`. Returns the commit."""
    commit, offered = _listing(model)
    wanted = [file for file in optional if file in offered]
    for group in needs:
        file = next((file for file in group if file in offered), None)
        if file is None:
            raise InvalidArgument(f"the model {model} has no {' or '.join(group)}")
        wanted += sorted({f"{file}_data"} & offered)  # ONNX keeps weights past 2 GB apart
        wanted.append(file)
    for each in wanted:
        if not (repository / "snapshots" / commit / each).exists():
            _fetch_blob(hub.hf_hub_url(model.name, each, revision=commit), each, repository)
            hub.hf_hub_download(model.name, each, revision=commit, cache_dir=repository.parent)
    return commit


def _listing(model: Reference) -> tuple[str, set[str]]:
    try:
        # Unlike a download, this call does not retry, so a missing network shows at once.
        info = hub.model_info(model.name, revision=model.revision or None, timeout=TIMEOUT_SECONDS)
    except RepositoryNotFoundError:
        raise Unavailable(
            f"the model {model.name} is neither a folder nor on the hub; check the name, or set "
            "HF_TOKEN if it is private"
        ) from None
    except RevisionNotFoundError:
        raise Unavailable(
            f"the model {model.name} has no revision {model.revision} on the hub"
        ) from None
    if COMMIT.fullmatch(model.revision) and info.sha != model.revision:
        raise Unavailable(f"the hub offers {model.name}@{info.sha} in place of {model}")
    return str(info.sha), {sibling.rfilename for sibling in info.siblings or []}


def _fetch_blob(url: str, file: str, repository: Path) -> None:
    """Put a large file where `hf_hub_download` finds it, going on from where any process stopped.

    That function would start anew.
    """
    metadata = hub.get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    if not _SHA256.fullmatch(digest := metadata.etag or ""):
        return
    blob = repository / "blobs" / digest
    partial = blob.with_suffix(".memsvc.incomplete")
    blob.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(repository.parent / ".locks" / repository.name / f"{digest}.lock"):
        if blob.exists():
            return
        with partial.open("a+b") as kept:
            if metadata.size is None or kept.tell() < metadata.size:
                http_get(
                    url,
                    kept,
                    resume_size=kept.tell(),
                    headers=build_hf_headers(),
                    expected_size=metadata.size,
                    displayed_filename=file,
                )
            kept.seek(0)
            is_sound = hashlib.file_digest(kept, "sha256").hexdigest() == digest
            os.fsync(kept.fileno())
        if not is_sound:
            partial.unlink()
            raise Unavailable(f"the download of {file} was damaged and is discarded; try again")
        partial.replace(blob)
