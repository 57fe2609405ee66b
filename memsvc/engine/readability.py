"""How much of a namespace is in a language that the embedder cannot read."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from memsvc.api import records
from memsvc.engine import store_info
from memsvc.errors import MemsvcError
from memsvc.models import download
from memsvc.storage.base import Storage
from memsvc.v1.record_pb2 import Record

SAMPLE = 100  # memories whose language is checked
MUCH = 0.2  # from this unreadable share, a multilingual embedder is advised
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Item = TypeVar("Item")
Reads = Callable[[str], bool]


def sample_of(items: Sequence[Item]) -> Sequence[Item]:
    """Up to `SAMPLE` of the items, evenly spaced."""
    count = min(len(items), SAMPLE)
    return [items[at * len(items) // count] for at in range(count)]


def unreadable_share(sample: Iterable[Record], reads: Reads) -> float:
    texts = list(map(records.text_of, sample))
    return sum(1 for text in texts if not reads(text)) / max(len(texts), 1)


def advice(share: float) -> str:
    """Advice to switch to a multilingual embedder, or "" if the unreadable share is small."""
    if share < MUCH:
        return ""
    return (
        f"the embedder cannot read the language of {share:.0%} of the memories, so only their own "
        f"words find them; set `embedder` to {MULTILINGUAL} and run `memsvc reindex`"
    )


def tokenizer_reads(storage: Storage, name: str) -> Reads:
    """A test like `Embedder.reads` that loads only the model's tokenizer and downloads nothing.

    If the model is not on disk, the test passes every text.
    """
    from memsvc.models.literacy import Literacy
    from memsvc.models.tokenizer import Tokenizer

    name = store_info.embedder_of(storage, store_info.read(storage), name)
    try:
        with download.loading(name):
            folder = download.model_folder(name, offline=True)
            return Literacy(Tokenizer(folder / download.TOKENIZER)).reads
    except MemsvcError:
        return lambda _: True
