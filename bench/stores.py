"""LMDB stores of a given size, for the benchmarks of speed."""

import random
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

import memsvc
from bench.texts import Texts
from memsvc.api import records
from memsvc.api.records import NEVER
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.engine.records.sightings import IncomingWrite, new_record
from memsvc.engine.txn.write_txn import new_id
from memsvc.models.embedding import pack_vectors, unpack_vectors
from memsvc.storage.base import Batch, Head, Table
from memsvc.storage.changelog import new_batch
from memsvc.v1.memory_pb2 import Entry
from memsvc.v1.record_pb2 import Record
from testkit.corpus import tagged_notes
from testkit.server import serve

NAMESPACE = "default"
WIDE, NARROW = "all", "rare"  # tags of every memory, and of one in `NARROW_EVERY`
NARROW_EVERY = 100
SESSION = 100  # memories in a session, and so in a Store call
DIRECT_BATCH = 10_000


def kept(folder: Path, build: Callable[..., object], *args: object) -> Path:
    """The folder, which `build(folder, *args)` makes unless an earlier run has finished it."""
    if not folder.exists():
        shutil.rmtree(unfinished := folder.with_name(f"{folder.name}.partial"), ignore_errors=True)
        build(unfinished, *args)
        unfinished.rename(folder)
    return folder


def quickly_written(folder: Path) -> memsvc.Client:
    """A client whose writes neither ask the entailment model, nor queue for it."""
    return memsvc.open(folder, entailment="off", review_queue_limit=0)


def store_texts(folder: Path, texts: Texts, size: int) -> None:
    with quickly_written(folder) as client:
        for session in texts.first(size):
            session_id = new_id()
            for start in range(0, len(session), SESSION):
                client.store(session[start : start + SESSION], session_id=session_id)


def entries(notes: Sequence[tuple[str, str]]) -> list[Entry]:
    return [
        Entry(
            text=text, source="bench", tags=[WIDE, field, *[NARROW] * (place % NARROW_EVERY == 0)]
        )
        for place, (text, field) in enumerate(notes)
    ]


def write(client: memsvc.Client, notes: Sequence[tuple[str, str]]) -> None:
    for start in range(0, len(notes), SESSION):
        client.store(entries(notes[start : start + SESSION]), session_id=new_id())


def store_through_grpc(folder: Path, size: int) -> None:
    notes = tagged_notes(2 * size)
    env = {"MEMSVC_REVIEW_QUEUE_LIMIT": "0"}  # or review would run beside every measurement
    with serve(folder, "--http", "off", env=env) as server, memsvc.connect(server.grpc) as client:
        done = 0
        while (missing := size - client.stats().total_memories) > 0:  # a few notes may be folded
            write(client, notes[done : done + missing])
            done += missing
        _await_training(client, size)


def load_directly(folder: Path, size: int, real: Path) -> None:
    """Write records past the engine, each made from two memories of the store `real`.

    It has the first half of one's words and token bits and the second half of the other's, and the
    mean of their vectors. So the vectors cluster as real ones do, and rescoring costs what it does.
    """
    with Engine(Settings(store=str(real))) as source, Engine(Settings(store=str(folder))) as target:
        derived = derive(source, target.core.embedder.dimension)
        for start in range(0, size, DIRECT_BATCH):
            rows = [next(derived) for _ in range(min(DIRECT_BATCH, size - start))]

            def build(head: Head, rows: list[tuple[bytes, ...]] = rows) -> Batch:
                batch = new_batch(head, keep=1, reset=True)
                for key, *values in rows:
                    tables = Table.RECORDS, Table.VECTORS, Table.TOKEN_BITS
                    for table, value in zip(tables, values, strict=True):
                        batch.writes[table][key] = value
                return batch

            target.storage.commit(NAMESPACE, build)
        _await_training(memsvc.Client.over(target), size)


def stored_vectors(engine: Engine) -> Iterator[tuple[list[int], np.ndarray]]:
    """Ids and vectors, a page at a time."""
    for page in engine.storage.pages(NAMESPACE, Table.VECTORS, size=DIRECT_BATCH):
        vectors = unpack_vectors(b"".join(data for _, data in page), engine.core.dimension())
        yield [int.from_bytes(key) for key, _ in page], vectors


def stored_records(engine: Engine) -> list[Record]:
    pages = engine.storage.pages(NAMESPACE, Table.RECORDS)
    return [Record.FromString(data) for page in pages for _, data in page]


def derive(source: Engine, dimension: int) -> Iterator[tuple[bytes, ...]]:
    real = stored_records(source)
    vectors = np.concatenate([page for _, page in stored_vectors(source)])
    bits = source.storage.read(NAMESPACE, Table.TOKEN_BITS, [records.id_key(r.id) for r in real])
    words = [records.text_of(record).split() for record in real]
    fields: dict[str, list[int]] = {}
    for place, record in enumerate(real):
        fields.setdefault(record.tags[1], []).append(place)

    rng, now, row = random.Random(0), source.core.now(), dimension // 8
    while True:
        notes, pairs, session = [], [], new_id()
        for _ in range(SESSION):
            one = rng.randrange(len(real))
            field = real[one].tags[1]
            other = rng.choice(fields[field] if rng.random() < 0.6 else range(len(real)))
            halves = words[one][: len(words[one]) // 2] + words[other][len(words[other]) // 2 :]
            notes.append((" ".join(halves), field))
            pairs.append((one, other))
        for entry, (one, other) in zip(entries(notes), pairs, strict=True):
            record = new_record(IncomingWrite(entry, session, now, NEVER), now)
            first, second = bits[one] or b"", bits[other] or b""
            yield (
                records.id_key(record.id),
                record.SerializeToString(),
                pack_vectors((vectors[one] + vectors[other])[None]),
                first[: len(first) // row // 2 * row] + second[len(second) // row // 2 * row :],
            )


def _await_training(client: memsvc.Client, size: int) -> None:
    while size >= Settings().ivf_from and client.stats().index_kind != "ivf":
        time.sleep(1)
