"""Downloads a model from the hub, once, or finds it in a folder.

huggingface_hub is imported only where it is needed, since that would slow every start.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import platformdirs

from memsvc.errors import InvalidArgument, MemsvcError, Unavailable
from memsvc.models.references import COMMIT, PINS, WEIGHTS, Reference, name_of, parse

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read on import

TOKENIZER = "tokenizer.json"
CONFIG = "config.json"
POOLING = "1_Pooling/config.json"
SENTENCE_CONFIG = "sentence_bert_config.json"
MODULES = "modules.json"
OPTIONAL = (POOLING, SENTENCE_CONFIG, MODULES)

TIMEOUT_SECONDS = 10

# `fingerprint` hashes only samples. Training changes weights throughout a file, so that is enough.
SAMPLES, SAMPLE_BYTES = 256, 4096

Needs = Sequence[Sequence[str]]  # groups of file names; one file of each group is required


def model_folder(name: str, *, offline: bool = False) -> Path:
    """Return the local folder of a model, given as a path or a hub name, downloading if needed.

    `weights_file` on that folder gives the weights that the name selects.
    """
    if folder := _own_folder(name, _needs("")):
        return folder
    snapshot, weights = _model(parse(name), offline)
    return snapshot if weights_file(snapshot) == snapshot / weights else _view(snapshot, weights)


def pinned_model(name: str) -> str:
    """Fetch a hub model, and return its exact name, `name@commit:weights`. A path is unchanged."""
    if _own_folder(name, _needs("")):
        return name
    snapshot, weights = _model(parse(name), offline=False)
    return str(Reference(name_of(name), snapshot.name, weights))


def tokenizer_file(name: str) -> Path:
    path = Path(os.path.expanduser(name))
    if os.path.isfile(path):
        return path
    needs = [[TOKENIZER]]
    return (_own_folder(name, needs) or _snapshot(parse(name), needs)) / TOKENIZER


def is_path(name: str) -> bool:
    return os.path.exists(os.path.expanduser(name))


def is_local(name: str) -> bool:
    """Whether any revision of the model is on this machine. The store decides which it needs."""
    notes = _notes(name_of(name)).glob("*")
    if is_path(name) or any(_noted(note, _needs("")) for note in notes):
        return True
    with contextlib.suppress(InvalidArgument):
        return bool(_cached(parse(name), _needs("")))
    return False


def weights_file(folder: Path) -> Path:
    return next(folder / file for file in WEIGHTS if (folder / file).is_file())


def own_cache() -> Path:
    """Return memsvc's own cache folder, for converted models and notes of finished downloads."""
    return platformdirs.user_cache_path("memsvc") / "models"


def read_json(path: Path, missing: Any = None) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else missing


def fingerprint(path: Path) -> str:
    """Return a hash of a file's size and of samples of it, which is quick for large weights."""
    size = path.stat().st_size
    digest = hashlib.blake2b(str(size).encode(), digest_size=16)
    with path.open("rb") as file:
        for offset in range(0, size, max(SAMPLE_BYTES, size // SAMPLES)):
            file.seek(offset)
            digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()


@contextlib.contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn any error that a library raises while loading a model into `Unavailable`."""
    try:
        yield
    except MemsvcError:
        raise
    except Exception as error:
        raise Unavailable(
            f"cannot load the model {name} ({describe(error)}); if its files are damaged, "
            "delete them (a hub model's with `hf cache rm`) and fetch them again"
        ) from None


def _needs(weights: str) -> Needs:
    return [[CONFIG], [TOKENIZER], [weights] if weights else WEIGHTS]


def _own_folder(name: str, needs: Needs) -> Path | None:
    folder = Path(os.path.expanduser(name))
    if not (name and os.path.isdir(folder)):
        return None
    if lacking := _lacking(folder, needs):
        raise InvalidArgument(f"the model folder {name} has no {lacking}")
    return folder


def _model(model: Reference, offline: bool) -> tuple[Path, str]:
    """Return a hub model's snapshot folder, and the relative path of its weights file."""
    snapshot = _snapshot(model, _needs(model.weights), OPTIONAL, offline)
    return snapshot, model.weights or weights_file(snapshot).relative_to(snapshot).as_posix()


def _snapshot(
    model: Reference, needs: Needs, optional: Sequence[str] = (), offline: bool = False
) -> Path:
    """Return the model's folder in the hub's cache, downloading it if needed.

    A finished download leaves a note, a small file in `own_cache` that holds the folder's path. The
    note also keeps a branch at the commit that it had then. A cached folder without a note may lack
    optional files, so it is used only for a pinned model, or if the download fails.
    """
    note = _notes(model.name) / _key(model.revision, *optional)
    if folder := _noted(note, needs):
        return folder
    folder = _cached(model, needs)
    if not (folder and model in PINS.values()):  # pinned models have no optional files
        try:
            if offline:
                raise Unavailable(f"the model {model} is not in Hugging Face's cache")
            folder = _download(model, needs, optional)
        except Unavailable:
            if folder:
                return folder
            raise
    with contextlib.suppress(OSError):  # a read-only cache works without notes
        note.parent.mkdir(parents=True, exist_ok=True)
        for revision in {model.revision, folder.name}:
            note.with_name(_key(revision, *optional)).write_bytes(bytes(folder.absolute()))
    return folder


def _view(snapshot: Path, weights: str) -> Path:
    """Return a folder of symlinks to a snapshot's files, with `weights` as its only weights file.

    Other programs may have downloaded more weights into the snapshot, which would be chosen
    instead.
    """
    view = own_cache() / _key(str(snapshot.absolute() / weights))
    for file in (CONFIG, TOKENIZER, *OPTIONAL, weights, f"{weights}_data"):
        if (snapshot / file).exists():
            (view / file).parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                (view / file).symlink_to(snapshot.absolute() / file)
    return view


def _lacking(folder: Path, needs: Needs) -> str | None:
    for group in needs:
        if not any((folder / file).is_file() for file in group):
            return " or ".join(group)
    return None


def _key(*parts: str) -> str:
    return hashlib.blake2b(os.fsencode("\0".join(parts)), digest_size=16).hexdigest()


def _notes(name: str) -> Path:
    """Return the folder of a model's download notes, which is specific to the hub cache in use."""
    return own_cache() / _key(name, os.getenv("HF_HOME", ""), os.getenv("HF_HUB_CACHE", ""))


def _noted(note: Path, needs: Needs) -> Path | None:
    with contextlib.suppress(OSError):
        folder = Path(os.fsdecode(note.read_bytes()))
        if folder.is_absolute() and not _lacking(folder, needs):
            return folder
    return None


def _cached(model: Reference, needs: Needs) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with contextlib.suppress(ValueError):  # a name that the hub does not allow
        path = try_to_load_from_cache(model.name, TOKENIZER, revision=model.revision or None)
        if isinstance(path, str) and not _lacking(Path(path).parent, needs):
            return Path(path).parent
    return None


def _download(model: Reference, needs: Needs, optional: Sequence[str]) -> Path:
    from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

    try:
        return _fetch(model, needs, optional)
    except MemsvcError:
        raise
    except RepositoryNotFoundError:
        problem = (
            f"the model {model.name} is neither a folder nor on the hub; check the name, or set "
            "HF_TOKEN if it is private"
        )
    except RevisionNotFoundError:
        problem = f"the model {model.name} has no revision {model.revision} on the hub"
    except Exception as error:  # the hub lets its HTTP library's errors through
        command = f"hf download {model.name} --revision {model.revision or 'main'}"
        problem = (
            f"cannot download the model {model} ({describe(error)}); connect to the network once, "
            f"or run `{command} --local-dir FOLDER` on another machine, copy the folder "
            "here and give its path instead of the name (MEMSVC_EMBEDDER, MEMSVC_ENTAILMENT or "
            "MEMSVC_TOKENIZERS)"
        )
    raise Unavailable(problem)


def _fetch(model: Reference, needs: Needs, optional: Sequence[str]) -> Path:
    """Download the first file that the hub has of each group in `needs`, and return the folder."""
    from huggingface_hub import hf_hub_download, model_info

    name, revision = model.name, model.revision or None
    # Unlike a download, this call does not retry, so a missing network shows at once.
    info = model_info(name, revision=revision, timeout=TIMEOUT_SECONDS, files_metadata=True)
    if COMMIT.fullmatch(model.revision) and info.sha != revision:
        raise Unavailable(f"the hub offers {name}@{info.sha} in place of {model}")
    offered = {each.rfilename: each.lfs for each in info.siblings or []}
    wanted = [file for file in optional if file in offered]
    for group in needs:
        if not (file := next((file for file in group if file in offered), None)):
            raise InvalidArgument(f"the model {model} has no {' or '.join(group)}")
        # An ONNX model of over 2 GB has its weights in a separate `_data` file.
        wanted += [each for each in (f"{file}_data", file) if each in offered]
    paths = {}
    for file in wanted:
        paths[file] = Path(hf_hub_download(name, file, revision=info.sha))
        if large := offered[file]:
            _verify(paths[file], large.sha256)
    # Fetching one file by branch makes the hub's cache record that branch's commit. A copy of the
    # cache then works offline.
    hf_hub_download(name, TOKENIZER, revision=revision)
    return paths[TOKENIZER].parent


def _verify(path: Path, sha256: str) -> None:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest != sha256:
        for each in {path.resolve(), path}:
            each.unlink(missing_ok=True)
        raise Unavailable(f"the download of {path.name} was damaged and is discarded; try again")


def describe(error: BaseException) -> str:
    """Return the first line of an error's message, or the name of its type if it has none."""
    lines = str(error).strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__
