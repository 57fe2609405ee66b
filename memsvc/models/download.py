"""Downloads a model from the hub, once, or finds it in a folder."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import platformdirs

from memsvc.errors import InvalidArgument, MemsvcError, Unavailable
from memsvc.models.references import COMMIT, WEIGHTS, Reference, name_of, parse

TOKENIZER = "tokenizer.json"
CONFIG = "config.json"
POOLING = "1_Pooling/config.json"
SENTENCE_CONFIG = "sentence_bert_config.json"
MODULES = "modules.json"
OPTIONAL = (POOLING, SENTENCE_CONFIG, MODULES)

# Refs of our own in the hub's cache say that a download is whole, and keep a model the same when
# another program moves `main`.
MODEL_REF, TOKENIZER_REF = "memsvc", "memsvc-tokenizer"

# Training changes weights all through a file, so samples tell two models apart.
SAMPLES, SAMPLE_BYTES = 256, 4096

Needs = Sequence[Sequence[str]]  # one file out of each group


def model_folder(name: str, *, offline: bool = False) -> Path:
    """A folder in which `weights_file` finds the weights that the name means."""
    if folder := _own_folder(name, _needs("")):
        return folder
    snapshot, weights = _model(parse(name), offline)
    return snapshot if weights_file(snapshot) == snapshot / weights else _view(snapshot, weights)


def pinned_model(name: str) -> str:
    """Fetch a model, and name it so that every machine gets the same. A folder stays as it is."""
    if _own_folder(name, _needs("")):
        return name
    snapshot, weights = _model(parse(name), offline=False)
    return str(Reference(name_of(name), snapshot.name, weights))


def tokenizer_file(name: str) -> Path:
    path = Path(os.path.expanduser(name))
    if os.path.isfile(path):
        return path
    needs = [[TOKENIZER]]
    folder = _own_folder(name, needs) or _snapshot(parse(name), needs, (), TOKENIZER_REF)
    return folder / TOKENIZER


def is_path(name: str) -> bool:
    return os.path.exists(os.path.expanduser(name))


def is_local(name: str) -> bool:
    """Whether the model is on this machine, at any revision: a store may choose which."""
    return is_path(name) or bool(_commits(_repository(name_of(name)), MODEL_REF))


def weights_file(folder: Path) -> Path:
    return next(folder / file for file in WEIGHTS if (folder / file).is_file())


def read_json(path: Path, missing: Any = None) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else missing


def fingerprint(path: Path) -> str:
    """Tell weights apart in a millisecond, whatever their size."""
    size = path.stat().st_size
    digest = hashlib.blake2b(str(size).encode(), digest_size=16)
    with path.open("rb") as file:
        for offset in range(0, size, max(SAMPLE_BYTES, size // SAMPLES)):
            file.seek(offset)
            digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()


@contextlib.contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn whatever a library raises over a model's files into our own error."""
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
    """Its snapshot, and which weights in there."""
    snapshot = _snapshot(model, _needs(model.weights), OPTIONAL, MODEL_REF, offline)
    return snapshot, model.weights or weights_file(snapshot).relative_to(snapshot).as_posix()


def _snapshot(
    model: Reference, needs: Needs, optional: Sequence[str], kind: str, offline: bool = False
) -> Path:
    """The model's folder in the hub's cache. A branch or a tag is looked up once."""
    repository = _repository(model.name)
    ref = f"{kind}@{quote(model.revision, safe='')}" if model.revision else kind
    is_commit = COMMIT.fullmatch(model.revision)
    known = model.revision if is_commit else _commit(repository, ref)
    if known in _commits(repository, kind) and (cached := _cached(repository, known, needs)):
        return cached
    try:
        if offline:
            raise Unavailable(f"the model {model} is not in {repository.parent}")
        commit = _download(model, needs, optional, repository)
    except Unavailable:
        theirs = known if is_commit else _commit(repository, model.revision or "main")
        if left_by_others := _cached(repository, theirs, needs):
            return left_by_others
        raise
    with contextlib.suppress(OSError):  # a read-only cache that has the files serves as it is
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / ref).write_text(commit)
    return repository / "snapshots" / commit


def _view(snapshot: Path, weights: str) -> Path:
    """Links to a snapshot's files, without the other weights that programs have put in there."""
    key = hashlib.blake2b(bytes(snapshot.absolute() / weights), digest_size=16).hexdigest()
    view = platformdirs.user_cache_path("memsvc") / "models" / key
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


def _hub_cache() -> Path:
    """Where huggingface_hub keeps files. Importing it to ask would slow every start."""
    variable = os.environ.get
    home = variable("HF_HOME") or f"{variable('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    cache = variable("HF_HUB_CACHE") or variable("HUGGINGFACE_HUB_CACHE") or f"{home}/hub"
    return Path(os.path.expandvars(os.path.expanduser(cache)))


def _repository(name: str) -> Path:
    return _hub_cache() / f"models--{name.replace('/', '--')}"


def _commit(repository: Path, ref: str) -> str | None:
    path = repository / "refs" / ref
    return path.read_text().strip() if path.is_file() else None


def _commits(repository: Path, kind: str) -> set[str | None]:
    """Those that are whole."""
    refs = [path.name for path in (repository / "refs").glob(f"{kind}*")]
    return {_commit(repository, ref) for ref in refs if name_of(ref) == kind}


def _cached(repository: Path, commit: str | None, needs: Needs) -> Path | None:
    folder = repository / "snapshots" / commit if commit else None
    return folder if folder and not _lacking(folder, needs) else None


def _download(model: Reference, needs: Needs, optional: Sequence[str], repository: Path) -> str:
    from memsvc.models import hub

    try:
        return hub.fetch(model, needs, optional, repository)
    except MemsvcError:
        raise
    except Exception as error:  # the hub lets its HTTP library's errors through
        command = f"hf download {model.name} --revision {model.revision or 'main'}"
        raise Unavailable(
            f"cannot download the model {model} ({describe(error)}); connect to the network once, "
            f"or run `{command} --local-dir FOLDER` on another machine, copy the folder "
            "here and give its path instead of the name (MEMSVC_EMBEDDER, MEMSVC_ENTAILMENT or "
            "MEMSVC_TOKENIZERS)"
        ) from None


def describe(error: BaseException) -> str:
    """A library's error on one line."""
    lines = str(error).strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__
