"""One decay pass over one namespace."""

import logging
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from google.protobuf.empty_pb2 import Empty

from memsvc.api import limits, records
from memsvc.api.context import CallContext
from memsvc.decay import levels
from memsvc.decay.policy import UNFADING_KINDS, Policy
from memsvc.decay.summarizer import summarize
from memsvc.engine import stored_policy
from memsvc.engine.core import Core
from memsvc.engine.records import links
from memsvc.engine.records.masking import masked_text
from memsvc.engine.remember import ledger
from memsvc.engine.sessions.removal import purge_expired_sessions
from memsvc.engine.txn import idempotency
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.index.documents import Facet, facet, kind_facet
from memsvc.index.search import Scope
from memsvc.models.embedding import unpack_vectors
from memsvc.scheduling import BulkWork
from memsvc.storage.base import EMPTY, Table
from memsvc.text.token_estimate import estimate
from memsvc.v1.memory_pb2 import DecayResponse
from memsvc.v1.record_pb2 import LEVEL_SUMMARY, Level, Record

log = logging.getLogger(__name__)

PAGE, UNFADING_PAGE = 100, 500  # records read at a time
BATCH_ALONE, BATCH_BUSY = 200, 25  # records in each commit; fewer while recalls run
PREVIEW_STEPS, PREVIEW_CHARACTERS = 100, 2000


class _Move(NamedTuple):
    """A planned change to a record: shorten it to `level`, evict it, or purge it."""

    record: Record
    purges: bool = False  # it has expired, or has been in history for long enough
    level: Level | None = None  # None removes it
    text: str = ""
    saving: int = 0  # tokens

    @property
    def only_erases(self) -> bool:
        """True if the level stays, and only the original text that was kept is erased."""
        return self.level == self.record.level


class DecayPass:
    """Fades, evicts and purges the records of one namespace that are due.

    Texts are shortened outside the write lock, and each commit checks that its changes still apply.
    """

    def __init__(
        self,
        core: Core,
        namespace: str,
        call: CallContext,
        simulated: int | None = None,
        *,
        dry_run: bool = False,
    ) -> None:
        self._core, self._namespace, self._call, self._dry_run = core, namespace, call, dry_run
        self._now = self._trusted = core.now() if simulated is None else simulated
        if simulated is None:
            self._trusted = stored_policy.trusted_time(core.storage, self._now, record=not dry_run)
        self._policy = self._current_policy()
        self._summarizer = core.settings.function("summarizer") or summarize
        self._bulk = BulkWork(call.check)
        self._has_warned = False
        self.reply = DecayResponse()
        self.saved_tokens = 0

    def run(self) -> None:
        (self._preview if self._dry_run else self._apply)()

    def _current_policy(self) -> Policy:
        core = self._core
        return stored_policy.of(core.storage, self._namespace, *core.unrecorded_policy)

    def _preview(self) -> None:
        for move in self._moves():
            self._count(move)
            if not (move.purges or move.only_erases) and len(self.reply.preview) < PREVIEW_STEPS:
                before = masked_text(records.text_of(move.record), move.record)
                self.reply.preview.add(
                    id=move.record.id,
                    level=move.level,
                    before=before[:PREVIEW_CHARACTERS],
                    after=masked_text(move.text, move.record)[:PREVIEW_CHARACTERS],
                )

    def _apply(self) -> None:
        batch: list[_Move] = []
        for move in self._moves():
            batch.append(move)
            if len(batch) >= (BATCH_BUSY if self._bulk.is_busy else BATCH_ALONE):
                self._commit(batch)
                batch = []
        if batch:
            self._commit(batch)
        if self.reply.postponed:
            log.warning("the clock has jumped ahead, so nothing is destroyed until it holds a day")
        purge_expired_sessions(self._core, self._namespace, self._trusted)
        ledger.purge(self._core, self._namespace, min(self._trusted, self._core.now()))
        while self._purge_receipts():
            self._bulk.yield_to_recalls()
        self._core.mutate(self._namespace, None, Empty, _drop_if_empty, self._call)

    def _moves(self) -> Iterator[_Move]:
        self._core.usage.flush()
        may_fade = self._settle_unfading()
        for page in self._core.storage.pages(self._namespace, Table.RECORDS, size=PAGE):
            for _, stored in page:
                self._bulk.yield_to_recalls()
                record = Record.FromString(stored)
                record.may_fade = may_fade.get(record.id, record.may_fade)
                if move := self._move(record):
                    if self._is_safe(move):
                        yield move
                    else:
                        self.reply.postponed += 1

    def _settle_unfading(self) -> dict[str, bool]:
        """Write the `may_fade` flags that are out of date, and return their new values by id.

        `_unfading_changes` tells which those are. A dry run writes nothing.
        """
        may_fade = _unfading_changes(self._core.view(self._namespace))

        def decide(ids: list[str], txn: WriteTxn) -> Empty:
            for record in txn.fetch(ids):
                record.may_fade = may_fade[record.id]
                txn.touch(record)
            return Empty()

        ids = [] if self._dry_run else list(may_fade)
        for start in range(0, len(ids), BATCH_ALONE):
            batch = partial(decide, ids[start : start + BATCH_ALONE])
            self._core.mutate(self._namespace, None, Empty, batch, self._call)
        return may_fade

    def _is_safe(self, move: _Move) -> bool:
        """False if the move cannot be undone and is due only because the clock jumped ahead."""
        if move.purges:
            return self._policy.is_spent(move.record, self._trusted)
        is_reversible = move.level is not None and self._policy.keep_originals
        return is_reversible or move.only_erases or self._policy.is_due(move.record, self._trusted)

    def _move(self, record: Record) -> _Move | None:
        if self._policy.is_spent(record, self._now):
            return _Move(record, purges=True, saving=self._tokens(record))
        step = self._policy.next_step(record)
        if step is None or not self._policy.is_due(record, self._now):
            if self._policy.keep_originals or not levels.has_originals(record):
                return None
            if levels.has_quote(record):
                return self._shortening(record, record.level)
            return _Move(record, level=record.level, text=records.text_of(record))
        if step.level is None:
            return _Move(record, saving=self._tokens(record))
        return self._shortening(record, step.level)

    def _shortening(self, record: Record, level: Level) -> _Move | None:
        try:
            text = levels.shorten(record, level, self._summarizer, self._policy.keep_originals)
        except levels.SummarizerFailed as failure:
            if not self._has_warned:
                log.warning("the summarizer failed (%s); such memories stay as they are", failure)
            self._has_warned = True
            return None
        saving = max(self._tokens(record) - estimate(text), 0)
        return _Move(record, level=level, text=text, saving=saving)

    def _tokens(self, record: Record) -> int:
        is_live = records.is_live(record, self._core.now())
        return estimate(records.text_of(record)) if is_live else 0

    def _commit(self, moves: list[_Move]) -> None:
        self._bulk.yield_to_recalls()
        made: list[_Move] = []
        self._core.mutate(
            self._namespace, None, Empty, partial(self._make, moves, made), self._call
        )
        for move in made:
            self._count(move)

    def _make(self, moves: list[_Move], made: list[_Move], txn: WriteTxn) -> Empty:
        if self._current_policy() != self._policy:
            made.clear()  # the next pass applies the new policy
            return Empty()
        recalled = self._core.usage.pending(self._namespace)
        current = {record.id: record for record in txn.fetch(m.record.id for m in moves)}
        unused = (move for move in moves if move.purges or move.record.id not in recalled)
        made[:] = [
            move for move in unused if self._still_applies(move, current.get(move.record.id))
        ]
        keys = [records.id_key(move.record.id) for move in made]
        stored = txn.view.read(Table.VECTORS, keys)
        for move, vectors in zip(made, stored, strict=True):
            record = txn.get(move.record.id)
            assert record
            if move.level is None:
                links.remove(txn, record)
            elif vectors:  # none if it was just deleted; the commit is then retried
                keep = self._policy.keep_originals
                since = record.faded_us if move.only_erases else self._now
                faded = levels.decayed(record, move.level, move.text, since, keep)
                unpacked = unpack_vectors(vectors, self._core.dimension())
                txn.put(faded, levels.decayed_embedding(faded, unpacked))
        return Empty()

    def _still_applies(self, move: _Move, record: Record | None) -> bool:
        """True if nobody has used, changed, removed or faded the record since it was read."""
        if record is None:
            return False
        if move.purges:
            return self._policy.is_spent(record, self._now)
        return (
            record.level == move.record.level
            and record.referenced_us == move.record.referenced_us
            and records.text_of(record) == records.text_of(move.record)
            and (move.only_erases or self._policy.is_due(record, self._now))
        )

    def _count(self, move: _Move) -> None:
        self.saved_tokens += move.saving
        if move.only_erases:
            return
        if move.purges:
            self.reply.purged += 1
        elif move.level is None:
            self.reply.evicted += 1
        elif move.level == LEVEL_SUMMARY:
            self.reply.summarized += 1
        else:
            self.reply.reduced_to_keywords += 1

    def _purge_receipts(self) -> int:
        purged = 0

        def decide(txn: WriteTxn) -> Empty:
            nonlocal purged
            purged = idempotency.purge(txn, self._trusted)
            return Empty()

        self._core.mutate(self._namespace, None, Empty, decide, self._call)
        return purged


def _drop_if_empty(txn: WriteTxn) -> Empty:
    if txn.view.head != EMPTY and txn.view.is_empty(*Table):
        txn.drop()
    return Empty()


def _unfading_changes(view: ReadView) -> dict[str, bool]:
    """Return the right value of `may_fade`, by id, for each record that has the wrong one.

    Rules and facts about the user normally do not fade. One may fade if another memory overrules
    it, or if it is not among the `limits.UNFADING` that were said most surely and most often.
    """
    never_fade = [facet(Facet.PINNED), facet(Facet.KEY_PREFIX, "")]
    scope = Scope(view.now, [list(map(kind_facet, UNFADING_KINDS))], never_fade)
    ids = list(map(records.id_text, view.search.select(scope)))
    may_fade, firmness = dict[str, bool](), dict[str, tuple[float, int]]()
    for start in range(0, len(ids), UNFADING_PAGE):
        page = view.records(ids[start : start + UNFADING_PAGE]).values()
        linked = view.live(other for record in page for other in record.conflicts_with)
        for record in page:
            may_fade[record.id] = record.may_fade
            others = (linked[each] for each in record.conflicts_with if each in linked)
            if not any(records.overrules(other, record) for other in others):
                firmness[record.id] = records.firmness(record), records.last_occurred(record)
    kept = set(sorted(firmness, key=firmness.__getitem__)[-limits.UNFADING :])
    wanted = {each: each not in kept for each in may_fade}
    return {each: value for each, value in wanted.items() if value != may_fade[each]}
