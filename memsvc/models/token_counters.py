"""The token counters that `Recall` can name."""

import importlib.util
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from memsvc.errors import InvalidArgument, Unavailable
from memsvc.models import download
from memsvc.models.background import Background
from memsvc.text.token_estimate import estimate

ESTIMATE = "estimate"
TIKTOKEN = ("o200k_base", "cl100k_base")
# How long a request waits for a tokenizer to load. A slower download continues in the background.
WAIT_SECONDS = 15.0

Count = Callable[[str], int]


@dataclass(frozen=True)
class Counter:
    name: str
    count: Count


class Counters:
    """The token counters by name, loaded on demand.

    Thread-safe.

    `named` adds counters: it maps each name to a hub name, a folder or a `tokenizer.json`.
    """

    def __init__(self, named: Mapping[str, str]) -> None:
        if taken := {"", ESTIMATE} & named.keys():
            raise InvalidArgument(f"setting tokenizers: {min(taken)!r} names the default counter")
        loaders = {name: partial(_load_tiktoken, name) for name in TIKTOKEN}
        loaders |= {name: partial(_load_tokenizer, source) for name, source in named.items()}
        self._named = list(named)
        self._counts = {
            name: Background(load, f"the tokenizer {name} is unavailable")
            for name, load in loaders.items()
        }

    def start(self) -> None:
        """Start loading the `named` tokenizers in the background. tiktoken's load at first use."""
        for name in self._named:
            self._counts[name].start()

    def get(self, name: str) -> Counter:
        if name in ("", ESTIMATE):
            return Counter(ESTIMATE, estimate)
        loader = self._counts.get(name)
        if loader is None:
            raise InvalidArgument(
                f"tokenizer: unknown; choose from {', '.join([ESTIMATE, *self._counts])}, or add "
                "it to the setting tokenizers"
            )
        if count := loader.wait(WAIT_SECONDS):
            return Counter(name, count)
        if error := loader.error:
            raise type(error)(f"tokenizer: {error}")
        raise Unavailable(f"tokenizer: {name} is still loading; try again, or use {ESTIMATE}")


def _load_tiktoken(name: str) -> Count:
    if importlib.util.find_spec("tiktoken") is None:
        raise InvalidArgument(f"{name} needs tiktoken; run `pip install 'memsvc[tiktoken]'`")
    import tiktoken

    try:
        encoding = tiktoken.get_encoding(name)
    except Exception as error:
        raise Unavailable(
            f"cannot download the vocabulary of {name} ({type(error).__name__}); connect to the "
            "network once, or point TIKTOKEN_CACHE_DIR at a copy of tiktoken's cache"
        ) from None
    return lambda text: len(encoding.encode_ordinary(text))


def _load_tokenizer(source: str) -> Count:
    from memsvc.models.tokenizer import Tokenizer  # slow to import

    with download.loading(source):
        return Tokenizer(download.tokenizer_file(source)).count
