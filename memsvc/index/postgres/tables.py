"""Keeps the search tables in Postgres in step with the records, in the same transaction."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memsvc.api.records import NEVER
from memsvc.index.documents import IndexDocument, document_of
from memsvc.index.local.columns import FROM_DOCUMENT
from memsvc.index.version import full_version, is_current_or_later
from memsvc.storage.base import EMPTY, Batch, Head, Table
from memsvc.storage.postgres import PostgresStorage
from memsvc.storage.postgres.migrations import BY_SPACE
from memsvc.storage.postgres.session import Connection
from memsvc.v1.record_pb2 import Change, Record

_SOURCES = (Table.RECORDS, Table.VECTORS, Table.TOKEN_BITS)  # the inputs of a document
_PAGE = 2000
_WORDS_PER_ROW = 64  # keeps a row within its page, and far below the size limit of a tsvector
_MOST_REPEATS = 255  # of a term, as in the local index
_ARRAY_COLUMNS = "signs, more_signs, facets, sources, tags, number_names, numbers"


class Space(NamedTuple):
    """A namespace in the search tables, with the sums that BM25 needs."""

    number: int = 0
    memories: int = 0
    length: int = 0

    def salted(self, hashes: Iterable[int]) -> list[int]:
        """Return term or facet hashes mixed with this namespace's number, as the tables hold them.

        Namespaces then share no index entries, so a search never reads another namespace's matches.
        """
        salt = self.number * 0x9E3779B97F4A7C15 % 2**63
        return [each ^ salt for each in hashes]

    def lexemes(self, terms: Iterable[int]) -> list[str]:
        return [f"{term:x}" for term in self.salted(terms)]


def array(values: Iterable[object]) -> str:
    """Format numbers or plain words as an SQL array literal, as psycopg is slow on long lists."""
    return f"{{{','.join(map(str, values))}}}"


def signs(vectors: NDArray[Any]) -> NDArray[np.uint8]:
    return np.packbits(vectors > 0, axis=-1)


def bit_string(packed: NDArray[np.uint8]) -> str:
    return f"x{packed.tobytes().hex()}"


class SearchTables:
    """Maintains the search tables, which are derived from the records.

    For each namespace they record the last commit, the embedding dimension and the index version.
    If any of those is out of date, as after a write by a process that does not index, they are
    rebuilt.
    """

    def __init__(self, storage: PostgresStorage, dimension: Callable[[], int]) -> None:
        self._storage, self._dimension = storage, dimension

    def current(self, namespace: str) -> Space:
        if space := self._find(namespace):
            return space
        with self._storage.locked(namespace) as db:
            head = self._storage.head(namespace)
            if head != EMPTY and not self._find(namespace):
                self._rebuild(db, namespace, head.stamp)
            return self._find(namespace) or Space()

    def follow(self, db: Connection, namespace: str, head: Head, batch: Batch) -> None:
        """Update the search tables for a batch. Storage calls this inside each commit."""
        keys = {key for table in _SOURCES for key in batch.writes.get(table, ())}
        cleared = not batch.clear.isdisjoint(_SOURCES)
        found = db.execute(
            "UPDATE memsvc_spaces SET stamp = %s WHERE namespace = %s AND stamp = %s"
            " RETURNING space, version, dimension",
            [batch.stamp, namespace.encode(), head.stamp],
        ).fetchone()
        if not keys and not cleared:
            return
        if cleared or not found or not self._fits(*found[1:]):
            self._rebuild(db, namespace, batch.stamp)
            return
        space, change = Space(found[0]), Change.FromString(batch.entry)
        if touched := set(change.touched) - set(change.changed):
            db.execute(
                """UPDATE memsvc_cards SET stamp = %(stamp)s, usage = coalesce(
                       (%(usage)s::int[])[array_position(%(ids)s::bigint[], id)], usage
                   ) WHERE space = %(space)s AND id = ANY(%(ids)s::bigint[])""",
                {
                    "stamp": batch.stamp,
                    "space": space.number,
                    "ids": array(touched),
                    "usage": array(change.usage.get(each, "NULL") for each in touched),
                },
            )
        if changed := sorted(key for key in keys if int.from_bytes(key) not in touched):
            _remove(db, namespace, space, map(int.from_bytes, changed))
            self._add(db, namespace, space, batch.stamp, self._documents(namespace, changed, batch))

    def _find(self, namespace: str) -> Space | None:
        """Return a namespace's `Space`, or `None` if its search tables are out of date."""
        rows = self._storage.query(
            """SELECT space, memories, length, s.stamp = h.stamp, version, dimension
               FROM memsvc_heads h LEFT JOIN memsvc_spaces s USING (namespace)
               WHERE namespace = %s""",
            [namespace.encode()],
        )
        if not rows:
            return Space()
        [(number, memories, length, fresh, version, dimension)] = rows
        return Space(number, memories, length) if fresh and self._fits(version, dimension) else None

    def _fits(self, version: int, dimension: int) -> bool:
        """Whether tables of this index version and embedding dimension can be used.

        Those of a later version can, or old replicas would undo a rolling upgrade by rebuilding
        them.
        """
        return is_current_or_later(version) and dimension == self._dimension()

    def _rebuild(self, db: Connection, namespace: str, stamp: int) -> None:
        [(number,)] = db.execute(
            """INSERT INTO memsvc_spaces (namespace, stamp, version, dimension)
               VALUES (%s, %s, %s, %s) ON CONFLICT (namespace) DO UPDATE SET
               stamp = excluded.stamp, version = excluded.version, dimension = excluded.dimension,
               memories = 0, unreplaced = 0, length = 0 RETURNING space""",
            [namespace.encode(), stamp, full_version(), self._dimension()],
        )
        for table in BY_SPACE:
            db.execute(f"DELETE FROM {table} WHERE space = %s", [number])
        for page in self._storage.pages(namespace, Table.RECORDS, size=_PAGE):
            documents = self._documents(namespace, [key for key, _ in page])
            self._add(db, namespace, Space(number), stamp, documents)

    def _documents(
        self, namespace: str, keys: list[bytes], batch: Batch | None = None
    ) -> list[IndexDocument]:
        columns = []
        for table in _SOURCES:
            known = dict(batch.writes.get(table, {})) if batch else {}
            if missing := [key for key in keys if key not in known]:
                known.update(
                    zip(missing, self._storage.read(namespace, table, missing), strict=True)
                )
            columns.append(map(known.get, keys))
        dimension = self._dimension()
        return [
            document_of(Record.FromString(record), vectors, len(token_bits or b""))
            for record, vectors, token_bits in zip(*columns, strict=True)
            # Half-way through a reindex, some vectors are still those of the other model.
            if record and vectors and len(vectors) % dimension == 0
        ]

    def _add(
        self,
        db: Connection,
        namespace: str,
        space: Space,
        stamp: int,
        documents: Sequence[IndexDocument],
    ) -> None:
        if not documents:
            return
        dimension = self._dimension()
        levels = [
            np.frombuffer(document.vectors, np.int8).reshape(-1, dimension)
            for document in documents
        ]
        both = list(zip(documents, levels, strict=True))
        columns = f"space, stamp, {', '.join(FROM_DOCUMENT)}, {_ARRAY_COLUMNS}"
        with db.cursor() as cursor:
            with cursor.copy(f"COPY memsvc_cards ({columns}) FROM STDIN") as copy:
                for document, windows in both:
                    copy.write_row((space.number, stamp, *_document_row(space, document, windows)))
            with cursor.copy("COPY memsvc_words FROM STDIN") as copy:
                for document in documents:
                    for count, words in _word_rows(space, document):
                        copy.write_row((space.number, document.id, count, document.length, words))
            with cursor.copy("COPY memsvc_vectors FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types(["int8", "int8", "int4", "float4", "bytea"])
                for document, windows in both:
                    for place, window in enumerate(windows):
                        copy.write_row((space.number, document.id, place, *_vector_row(window)))
        db.execute(
            """UPDATE memsvc_spaces SET memories = memories + %s, unreplaced = unreplaced + %s,
               length = length + %s WHERE namespace = %s""",
            [
                len(documents),
                sum(1 for document in documents if document.replaced == NEVER),
                sum(document.length for document in documents),
                namespace.encode(),
            ],
        )


def _remove(db: Connection, namespace: str, space: Space, ids: Iterable[int]) -> None:
    these = "WHERE space = %(space)s AND id = ANY(%(ids)s::bigint[])"
    db.execute(
        f"""WITH documents AS (DELETE FROM memsvc_cards {these} RETURNING replaced, length),
                 vectors AS (DELETE FROM memsvc_vectors {these}),
                 words AS (DELETE FROM memsvc_words {these})
            UPDATE memsvc_spaces SET
                memories = memories - (SELECT count(*) FROM documents),
                unreplaced = unreplaced - (SELECT count(*) FROM documents WHERE replaced = {NEVER}),
                length = length - (SELECT sum(length) FROM documents)
            WHERE namespace = %(name)s AND EXISTS (SELECT FROM documents)""",
        {"space": space.number, "ids": array(ids), "name": namespace.encode()},
    )


def _document_row(
    space: Space, document: IndexDocument, windows: NDArray[np.int8]
) -> tuple[object, ...]:
    first, *more = map(bit_string, signs(windows))
    return (
        *(getattr(document, column) for column in FROM_DOCUMENT),
        first,
        array(more) if more else None,
        array(space.salted(document.facets)),
        [source.encode() for source in document.sources],
        [tag.encode() for tag in set(document.tags)],
        array(document.numbers) if document.numbers else None,
        array(document.numbers.values()) if document.numbers else None,
    )


def _word_rows(space: Space, document: IndexDocument) -> Iterator[tuple[int, str]]:
    """Yield (count, lexemes) rows for a document's terms.

    Terms that occur equally often share a row, so the row that matches gives the term's frequency.
    """
    by_count = defaultdict(list)
    for lexeme, count in zip(space.lexemes(document.terms), document.terms.values(), strict=True):
        by_count[min(count, _MOST_REPEATS)].append(lexeme)
    for count, lexemes in by_count.items():
        for start in range(0, len(lexemes), _WORDS_PER_ROW):
            yield count, " ".join(lexemes[start : start + _WORDS_PER_ROW])


def _vector_row(levels: NDArray[np.int8]) -> tuple[float, bytes]:
    """Return the factor that normalizes a quantized vector, and the vector as a binary halfvec."""
    scale = 1 / max(float(np.linalg.norm(levels)), 1.0)
    return scale, struct.pack(">HH", len(levels), 0) + levels.astype(">f2").tobytes()
