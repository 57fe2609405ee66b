"""Downloads a model from the hub, once, or finds it in a folder."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memsvc.errors import InvalidArgument, MemsvcError, Unavailable

TOKENIZER = "tokenizer.json"
CONFIG = "config.json"
POOLING = "1_Pooling/config.json"
SENTENCE_CONFIG = "sentence_bert_config.json"
MODULES = "modules.json"
WEIGHTS = (  # best first
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
    "model.safetensors",
)


class Pin(NamedTuple):
    """A model's revision on the hub, and which of its weights files to run."""

    revision: str
    weights: str


# The tested models are the same for everybody, whatever else their publishers offer or push later.
PINS = {
    "Xenova/all-MiniLM-L6-v2": Pin(
        "751bff37182d3f1213fa05d7196b954e230abad9", "onnx/model_quantized.onnx"
    ),
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": Pin(
        "6f5cf0a2b59cabb106aca4c287eed12e357e90eb", "model.safetensors"
    ),
    "cross-encoder/nli-MiniLM2-L6-H768": Pin(
        "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d", "model.safetensors"
    ),
}
HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
HUB_TIMEOUT_SECONDS = 10

# Training changes weights all through a file, so samples tell two models apart.
SAMPLES, SAMPLE_BYTES = 256, 4096

Needs = Sequence[Sequence[str]]  # one file out of each group


def model_folder(name: str, *, offline: bool = False) -> Path:
    needs = [[CONFIG], [TOKENIZER], [PINS[name].weights] if name in PINS else WEIGHTS]
    optional = [POOLING, SENTENCE_CONFIG, MODULES]
    return _folder(name, needs, optional, ref="memsvc", offline=offline)


def tokenizer_file(name: str) -> Path:
    path = Path(os.path.expanduser(name))
    if os.path.isfile(path):
        return path
    return _folder(name, [[TOKENIZER]], optional=[], ref="memsvc-tokenizer") / TOKENIZER


def is_local(name: str) -> bool:
    """Whether the model loads without asking the hub."""
    return os.path.isdir(os.path.expanduser(name)) or bool(_commit(_repository(name), "memsvc"))


def weights_file(folder: Path) -> Path:
    # Other programs share the hub's cache, and may have put more files into a pinned snapshot.
    pinned = [pin.weights for pin in PINS.values() if pin.revision == folder.name]
    return next(folder / file for file in (*pinned, *WEIGHTS) if (folder / file).is_file())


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


def _folder(
    name: str, needs: Needs, optional: Sequence[str], ref: str, offline: bool = False
) -> Path:
    folder = Path(os.path.expanduser(name))
    if name and os.path.isdir(folder):
        if lacking := _lacking(folder, needs):
            raise InvalidArgument(f"the model folder {name} has no {lacking}")
        return folder
    if not HUB_NAME.fullmatch(name):
        raise InvalidArgument(f"the model {name!r} is neither a folder nor a hub name")

    # A ref of our own in the hub's cache says that the download is whole, and keeps the model the
    # same when another program moves `main`.
    repository = _repository(name)
    if folder_in_cache := _snapshot(repository, _commit(repository, ref), needs):
        return folder_in_cache
    try:
        if offline:
            raise Unavailable(f"the model {name} is not in {repository.parent}")
        folder = _download(name, needs, optional, repository)
    except Unavailable:
        commit = _revision(name) or _commit(repository, "main")
        if left_by_others := _snapshot(repository, commit, needs):
            return left_by_others
        raise
    with contextlib.suppress(OSError):  # a read-only cache that has the files serves as it is
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / ref).write_text(folder.name)
    return folder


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


def _revision(name: str) -> str | None:
    return PINS[name].revision if name in PINS else None


def _commit(repository: Path, ref: str) -> str | None:
    path = repository / "refs" / ref
    return path.read_text().strip() if path.is_file() else None


def _snapshot(repository: Path, commit: str | None, needs: Needs) -> Path | None:
    folder = repository / "snapshots" / commit if commit else None
    return folder if folder and not _lacking(folder, needs) else None


def _download(name: str, needs: Needs, optional: Sequence[str], repository: Path) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub as hub
    from huggingface_hub.errors import RepositoryNotFoundError

    try:
        # Unlike a download, this call does not retry, so a missing network shows at once.
        info = hub.model_info(name, revision=_revision(name), timeout=HUB_TIMEOUT_SECONDS)
        offered = {sibling.rfilename for sibling in info.siblings or []}
        wanted = [file for file in optional if file in offered]
        for group in needs:
            file = next((file for file in group if file in offered), None)
            if file is None:
                raise InvalidArgument(f"the model {name} has no {' or '.join(group)}")
            wanted += sorted({f"{file}_data"} & offered)  # ONNX keeps weights past 2 GB apart
            wanted.append(file)
        for each in wanted:
            hub.hf_hub_download(name, each, revision=info.sha, cache_dir=repository.parent)
    except InvalidArgument:
        raise
    except RepositoryNotFoundError:
        raise Unavailable(
            f"the model {name} is neither a folder nor on the hub; check the name, or set HF_TOKEN "
            "if it is private"
        ) from None
    except Exception as error:  # the hub lets its HTTP library's errors through
        raise Unavailable(
            f"cannot download the model {name} ({describe(error)}); connect to the network once, "
            f"or run `hf download {name} --local-dir FOLDER` on another machine, copy the folder "
            "here and give its path instead of the name (MEMSVC_EMBEDDER, MEMSVC_ENTAILMENT or "
            "MEMSVC_TOKENIZERS)"
        ) from None
    return repository / "snapshots" / str(info.sha)


def describe(error: BaseException) -> str:
    """A library's error on one line."""
    lines = str(error).strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__
