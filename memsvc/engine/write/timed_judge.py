"""The dedup judge for one call, with a limit on its time in the entailment model."""

import re
import time
from functools import partial

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.api.records import Authority
from memsvc.config import OFF
from memsvc.decay import levels
from memsvc.dedup.judge import NEUTRAL, Judge, Neighbour
from memsvc.dedup.prefilter import is_small_edit
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings, stored_embedding
from memsvc.engine.records import links
from memsvc.engine.txn.read_view import ReadView
from memsvc.models.entailment import Scores
from memsvc.text.cues import is_first_person, reports_change
from memsvc.v1.record_pb2 import Record

LONGEST_TURN = 300  # characters; a longer plain turn is seldom about a single fact
NEAR_COPY = 0.8  # from this cosine, texts that differ in a few words are always compared
LONGEST_TASK = 3600 * records.SECOND  # an assistant's words within this time respond to a prompt

# Metadata names that say whose fact it is. Memories that differ in one of these are never linked.
# Other metadata, such as a turn number, does not prevent a conflict.
_OWNER = re.compile(
    r"(?i)(?:speaker|user|author|person|customer|tenant|project|repo|env|environment)(?:_?(?:id|name))?"
)


class TimedJudge(Judge):
    """A Judge that stops asking the entailment model when its time is up or `may_ask` is off.

    It then uses only the scores that it has cached.
    """

    def __init__(
        self, core: Core, embeddings: Embeddings, call: CallContext, seconds: float | None = None
    ) -> None:
        super().__init__(self._both_ways, embeddings.__getitem__)
        self._model, self._call = core.entailment, call
        # Seconds left to wait for the model to load.
        self._patience = core.settings.entailment_wait_seconds
        self._seconds = core.settings.entailment_seconds if seconds is None else seconds
        self.may_ask = True

    @property
    def is_spent(self) -> bool:
        return self._seconds <= 0 or self._model.status == OFF

    def _both_ways(self, a: str, b: str) -> tuple[Scores, Scores] | None:
        if not self.may_ask or self.is_spent:
            return None
        self._call.check()
        started = time.monotonic()
        is_ready = self._model.wait(self._patience)
        self._patience = max(self._patience - ((loaded := time.monotonic()) - started), 0)
        if not is_ready:
            return None
        scores = self._score(a, b) or (NEUTRAL, NEUTRAL)  # None: too long for the model's input
        self._seconds -= time.monotonic() - loaded
        return scores

    def _score(self, a: str, b: str) -> tuple[Scores, Scores] | None:
        return self._model.both_ways(a, b)


def neighbour(
    view: ReadView, record: Record, cosine: float, of: Record, may_merge: bool
) -> Neighbour | None:
    """Describe the stored `record` to the judge, as a neighbour of the record `of`.

    Returns None if the two must not be merged or linked at all.
    """
    if record.id == of.id or record.id in of.distinct_from or levels.is_erased(record):
        return None
    if links.is_bare_answer(record) or links.is_bare_answer(of):
        return None
    if record.statement_ids or of.statement_ids or record.id in records.turn_ids(of):
        return None  # a turn's statements are judged in its place
    if records.is_participants(record) or records.is_participants(of):
        return None  # what others say in a group chat overrules nothing
    if record.key and of.key:
        return None  # two keys are two facts
    same_metadata = record.metadata == of.metadata
    if any(_OWNER.fullmatch(k) and of.metadata.get(k, v) != v for k, v in record.metadata.items()):
        return None
    text, *others = map(records.words_of, record.wordings)
    own_text = records.words_of(of.wordings[0])
    is_near_copy = cosine >= NEAR_COPY and is_small_edit(own_text, text)
    if not (is_near_copy or _may_share_a_fact(record, of)):
        return None
    is_personal = is_first_person(text) and is_first_person(own_text)
    if is_personal and records.is_anothers(record, records.sources_of(of)):
        return None
    return Neighbour(
        record.id,
        text,
        cosine,
        [other for other in others if other],
        may_merge=may_merge and same_metadata and not (record.key or of.key or of.keep_separate),
        may_conflict=not (_responds_to(record, of) or _responds_to(of, record)),
        is_later=records.last_said(record) > records.last_said(of),
        is_statement=_is_persons_statement(record) and _is_persons_statement(of),
        stored_embedding=partial(stored_embedding, view, record),
    )


def _responds_to(answer: Record, prompt: Record) -> bool:
    """True if an assistant said `answer` soon after a person said `prompt`, in the same session.

    Such words report what became of an order or an error, so the prompt does not outdate them.
    """
    if records.authority(answer) is not Authority.ASSISTANT:
        return False
    said = records.last_sighting(answer)
    return records.last_said(prompt) < records.last_said(answer) and any(
        records.sighting_authority(asked) is Authority.PERSON
        and asked.session_id == said.session_id
        and said.last_us - asked.last_us <= LONGEST_TASK
        for asked in records.sightings_of(prompt)
    )


def _is_persons_statement(record: Record) -> bool:
    return records.has_kind(record) and records.authority(record) is Authority.PERSON


def _may_share_a_fact(one: Record, other: Record) -> bool:
    """True if two differently worded memories are worth comparing with the entailment model.

    A long plain conversation turn never is. Two plain turns are only if the later is a person's and
    reports a change. Any other pair is.
    """
    plain = [each for each in (one, other) if records.is_talk(each)]
    if any(len(records.words_of(each.wordings[0])) > LONGEST_TURN for each in plain):
        return False
    if len(plain) < 2:
        return True
    later = max(plain, key=records.precedence)
    is_persons = records.authority(later) is Authority.PERSON
    return is_persons and reports_change(records.words_of(later.wordings[0]))
