"""How much of a namespace is in a language that the embedder cannot read."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from memsvc.api import records
from memsvc.engine import store_info
from memsvc.errors import MemsvcError
from memsvc.models import download
from memsvc.storage.base import Storage
from memsvc.v1.record_pb2 import Record

SAMPLE = 100  # memories
MUCH = 0.2
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Item = TypeVar("Item")
Reads = Callable[[str], bool]


def sample_of(items: Sequence[Item]) -> Sequence[Item]:
    """At most `SAMPLE`, evenly spread."""
    count = min(len(items), SAMPLE)
    return [items[at * len(items) // count] for at in range(count)]


def unreadable_share(sample: Iterable[Record], reads: Reads) -> float:
    texts = list(map(records.text_of, sample))
    return sum(not reads(text) for text in texts) / max(len(texts), 1)


def advice(share: float) -> str:
    """Empty unless that is much."""
    if share < MUCH:
        return ""
    return (
        f"the embedder cannot read the language of {share:.0%} of the memories, so only their own "
        f"words find them; set `embedder` to {MULTILINGUAL} and run `memsvc reindex`"
    )


def tokenizer_reads(storage: Storage, name: str) -> Reads:
    """As `Embedder.reads`, without loading or fetching the model. A missing model reads all."""
    from memsvc.models.literacy import Literacy
    from memsvc.models.tokenizer import Tokenizer

    name = store_info.embedder_of(storage, store_info.read(storage), name)
    try:
        with download.loading(name):
            folder = download.model_folder(name, offline=True)
            return Literacy(Tokenizer(folder / download.TOKENIZER)).reads
    except MemsvcError:
        return lambda _: True
