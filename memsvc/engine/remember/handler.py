"""The Remember handler: turns a conversation's new messages into entries, and stores them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple

from memsvc.api import limits, records, validation
from memsvc.api.context import CallContext
from memsvc.api.records import Authority
from memsvc.capture.forgetting import asks_to_forget
from memsvc.capture.noise import is_courtesy, is_empty_answer
from memsvc.capture.statements import beside_request, is_correction, statements_in
from memsvc.capture.turns import (
    SHORT_REPLY,
    Turn,
    question_answered,
    question_quoted,
    tells_nothing,
    texts_of,
)
from memsvc.engine import screening, tombstones
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.records import turns
from memsvc.engine.remember import (
    extraction_queue,
    ledger,
    redaction,
    trail,
    unnamed,
    withheld,
)
from memsvc.engine.remember.extractor import extracted, label_of_extracted
from memsvc.engine.remember.messages import Said, spoken
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write.handler import Provenance, Writer, time_of
from memsvc.errors import InvalidArgument
from memsvc.text.secrets.screen import Screen
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import Record

SHORT_ANSWER_TO_NOTICE = 200  # characters; a longer answer to a notice reports real work


def remember(core: Core, request: pb.RememberRequest, call: CallContext) -> pb.RememberResponse:
    namespace = core.namespace(request.namespace)
    validation.name("session_id", request.session_id)
    validation.names("tags", request.tags, limits.TAGS)
    validation.metadata("metadata", request.metadata)
    validation.moment(request, "occurred_at")
    validation.between("waited_seconds", request.waited_seconds, 0, limits.INT32_MAX)
    validation.count("messages", request.messages, limits.MESSAGES)
    if not request.messages:
        raise InvalidArgument("messages: is empty; give at least one")
    with core.writes.running():
        capture = Capture(core, request, call)
        reply = core.mutate(namespace, request, pb.RememberResponse, capture.decide, call)
    if core.settings.has_endpoint:
        core.to_extract.add(namespace)
    # The candidates quote memories, so they are added after the reply was stored for retries.
    if reply.asked_to_forget and call.may_read(namespace):
        view, requests = core.view(namespace), capture.requests_to_forget()
        found = withheld.candidates(core, view, requests, reply.session_id, call)
        reply.forget_candidates.extend(found)
    return reply


class _PlanInput(NamedTuple):
    """The stored state of a conversation that a plan depends on. It keys the cache of plans."""

    new: tuple[int, ...]  # indices of the messages to store
    hidden: frozenset[int]  # indices of the messages that may be neither stored nor quoted
    held: str | None  # after a Forget in this session: the text that remains of its last turns
    follows_notice: bool  # the previous call ended with a machine's notice


@dataclass
class _Plan:
    """The entries to store for the new messages, which are identified by their indices."""

    entries: list[pb.Entry] = field(default_factory=list)
    provenances: list[Provenance] = field(default_factory=list)
    used: set[int] = field(default_factory=set)  # the messages that the entries come from
    pieces: dict[int, range] = field(default_factory=dict)  # message -> the entries of its turn
    # Message -> the entries of its turn and statements.
    made: dict[int, range] = field(default_factory=dict)
    corrections: list[int] = field(default_factory=list)  # messages that correct the one before
    writer: Writer | None = None

    def add(self, entry: pb.Entry, provenance: Provenance) -> None:
        self.entries.append(entry)
        self.provenances.append(provenance)

    def made_of(self, at: int, ids: list[str], now: int) -> trail.Made:
        """The times and the record ids of the entries made from message `at`, for the trail."""
        times = [time_of(self.entries[n], n, now) for n in self.made.get(at, ())]
        return trail.Made(times, [ids[n] for n in self.pieces.get(at, ())])


class Capture:
    """Decides what one Remember stores. Its plans are cached across retries."""

    def __init__(self, core: Core, request: pb.RememberRequest, call: CallContext) -> None:
        self._core, self._request, self._call = core, request, call
        self._policy = screening.capture_policy(core.settings)
        self._names = Screen(self._policy, call.check, self._holds)
        self._spoken = self._said = spoken(request, self._names, call)
        self._embeddings = Embeddings(core, call)
        self._heard_at = core.now() - round(request.waited_seconds * records.SECOND)
        self._requests: Sequence[int] = ()
        self._plans: dict[tuple[object, ...], _Plan] = {}

    def decide(self, txn: WriteTxn) -> pb.RememberResponse:
        session_id = self._request.session_id or unnamed.session_of(
            txn, self._request, redaction.redacted(self._spoken, self._screen())
        )
        had, state = ledger.read(txn.view, session_id), redaction.read_state(txn.view, session_id)
        screen = self._screen(state)
        self._said = redaction.redacted(self._spoken, screen, set(had.marks))
        unknown = self._new(set(had.marks))
        new = self._unforgotten(txn, session_id, unknown)
        asking = withheld.asking(self._said, new, had.last_id)
        self._requests = asking.requests
        last = txn.view.live([had.last_id]).get(had.last_id) if new[:1] == (0,) else None
        may_quote_forgotten = ledger.FORGOTTEN in had.marks and len(new) < len(self._said)
        plan_input = _PlanInput(
            new,
            asking.places | {*unknown}.difference(new),
            withheld.recent_words(txn.view, session_id) if may_quote_forgotten else None,
            had.last_id == ledger.AFTER_NOTICE,
        )
        if (key := (plan_input, last and (last.id, last.changes), state)) not in self._plans:
            self._plans[key] = self._plan(plan_input, last)
        plan = self._plans[key]
        stored = self._store(txn, plan, session_id)
        ids = [result.id for result in stored.results]
        for at in plan.corrections:
            turns.reject(txn, _answered(txn, plan, at, ids, session_id), ids[plan.pieces[at][0]])
        if new:
            marks = had.marks + [self._said[at].mark for at in new]
            ledger.write(txn, session_id, ledger.Ledger(marks, self._last_id(plan, ids, asking)))
            redaction.write_state(txn, session_id, screen.conversation.state, state)
        if new or had.marks:
            made = {at: plan.made_of(at, ids, txn.now) for at in new}
            trail.extend(txn, session_id, self._said, made)
        if self._core.settings.has_endpoint:
            self._queue_for_endpoint(txn, plan, ids, session_id)
        found = [*self._names.found, *(kind for at in new for kind in self._said[at].secrets)]
        skipped = len(self._said) - len(unknown)
        held = list(zip(ids, plan.provenances, strict=True))
        return pb.RememberResponse(
            stored=stored.stored,
            merged=stored.merged,
            skipped=skipped,
            left_out=len(self._request.messages) - skipped - len(plan.used),
            total_memories=txn.total_memories(),
            ids=[each for each, provenance in held if each and provenance.turn is None],
            statement_ids=[each for each, provenance in held if each and provenance.label],
            secrets=dict.fromkeys(found),
            session_id=session_id,
            asked_to_forget=bool(asking.requests),
        )

    def requests_to_forget(self) -> list[Turn]:
        """Return the turns of this call's new messages that ask to forget something.

        A retry that got its stored reply does not know which messages were new. So if no new
        request is known, this returns the last such turn among all the messages, if there is one.
        """
        if self._requests:
            return [self._said[at].turn for at in self._requests]
        return [each.turn for each in self._said if asks_to_forget(each.turn)][-1:]

    def _unforgotten(self, txn: WriteTxn, session_id: str, new: tuple[int, ...]) -> tuple[int, ...]:
        """Return the indices in `new`, without the messages that a Forget has overtaken.

        A message may wait in the sender's outbox before it arrives. It is dropped if its namespace,
        session or speaker was forgotten during that wait.
        """
        if not self._request.waited_seconds:
            return new
        gone = tombstones.since(self._core, self._heard_at, txn.view.namespace, session_id)
        return tuple(at for at in new if not gone(self._said[at].turn.speaker))

    def _store(self, txn: WriteTxn, plan: _Plan, session_id: str) -> pb.StoreResponse:
        if not plan.entries:
            return pb.StoreResponse()
        if plan.writer is None:
            request = pb.StoreRequest(entries=plan.entries)
            plan.writer = Writer(
                self._core,
                request,
                self._call,
                plan.provenances,
                self._embeddings,
                asks_model=self._core.extractor is not None,  # an extractor is slow anyway
            )
        return plan.writer.decide(txn, session_id)

    def _queue_for_endpoint(
        self, txn: WriteTxn, plan: _Plan, ids: list[str], session_id: str
    ) -> None:
        """Queue the user's turns for the extractor's endpoint, unless they still hold a secret."""
        for at, pieces in plan.pieces.items():
            turn, has_secret = self._said[at].turn, self._said[at].secrets and self._names.keeps
            if not (turn.is_assistant or turn.is_participant or has_secret):
                extraction_queue.add(txn, session_id, turn, filter(None, (ids[n] for n in pieces)))

    def _last_id(self, plan: _Plan, ids: list[str], asking: withheld.Asking) -> str:
        """Return the `last_id` to save in the ledger, which tells the next call how this one ended.

        It is the id of the last message's record. If that message was not stored, it is "" or a
        special value that says why, such as `ledger.AFTER_NOTICE`.
        """
        if asking.last_id:
            return asking.last_id
        if self._said[-1].is_notice:
            return ledger.AFTER_NOTICE
        pieces = plan.pieces.get(len(self._said) - 1)
        return ids[pieces[-1]] if pieces else ""

    def _new(self, known: set[bytes]) -> tuple[int, ...]:
        """The indices of the messages that are not among the `known` hashes.

        A short undated reply to a new message counts as new too: its "Yes" may only look like an
        earlier one.
        """
        new: list[int] = []
        for at, said in enumerate(self._said):
            is_reply = new[-1:] == [at - 1] and len(said.turn.text) <= SHORT_REPLY
            is_undated_reply = is_reply and not said.message.HasField("occurred_at")
            if is_undated_reply or said.mark not in known:
                new.append(at)
        return tuple(new)

    def _plan(self, plan_input: _PlanInput, last: Record | None) -> _Plan:
        """Make the entries for the new messages. `last` is the record of the turn before them."""
        new, hidden, held, follows_notice = plan_input
        heard: dict[int, Turn | None] = {-1: turns.turn_of(last) if last else None}
        for at in sorted({*new, *(at - 1 for at in new if at)}):
            heard[at] = None if at in hidden else self._heard(self._said[at])
        for at in self._requests:
            if (turn := self._heard(self._said[at])) and (rest := beside_request(turn)):
                heard[at] = replace(turn, text=rest)
        if held is not None:
            for at in heard.keys() - {-1, *new}:
                heard[at] = withheld.quotable(heard[at + 1], heard[at], held)
        kept = {
            at: turn
            for at in new
            if (turn := heard[at]) and self._is_worth_storing(at, follows_notice)
        }
        plan, to_add = _Plan(), dict[int, list[str]]()
        for at, turn in kept.items():
            self._call.check()
            following = kept.get(at + 1)
            is_quoted = following and tells_nothing(turn) and question_quoted(following, turn)
            is_needless = is_quoted and not question_answered(turn, heard[at - 1])
            texts = [] if is_needless else texts_of(turn, heard[at - 1])
            if texts or is_needless:
                plan.used.add(at)
            if texts and (turn.is_participant or not self._core.extractor):
                to_add[at] = texts
        # The embedder works on the pieces of long turns while their statements are sought.
        self._embeddings.start([text for each in to_add.values() if len(each) > 1 for text in each])
        for at, texts in to_add.items():
            self._call.check()
            self._add_turn(plan, at, kept[at], heard[at - 1], texts)
        to_extract = [at for at in sorted(plan.used) if not kept[at].is_participant]
        if self._core.extractor and to_extract:
            for entry in self._extracted(heard, to_extract):
                label = label_of_extracted(entry.text, self._embeddings.classifier)
                plan.add(entry, Provenance(Authority.PERSON, label))
        elif last and 0 in plan.pieces and _is_replaced_by_quote(last, plan.entries[0]):
            plan.entries[0].supersedes.append(last.id)
        return plan

    def _is_worth_storing(self, at: int, follows_notice: bool) -> bool:
        """False if message `at` is an assistant's empty answer, or its short reply to a notice.

        A notice is a message that a machine wrote in the user's turn. `follows_notice` says that
        the previous call ended with one.
        """
        turn = self._said[at].turn
        if not turn.is_assistant:
            return True
        answers_notice = self._said[at - 1].is_notice if at else follows_notice
        is_nod = answers_notice and len(turn.text) <= SHORT_ANSWER_TO_NOTICE
        return not (is_nod or is_empty_answer(turn.text))

    def _add_turn(
        self, plan: _Plan, at: int, turn: Turn, before: Turn | None, texts: list[str]
    ) -> None:
        """Add entries to the plan for a turn's pieces (`texts`), and then for its statements.

        A statement that is a whole piece gets no entry of its own: the piece takes its kind.
        """
        said, classifier, first = self._said[at], self._embeddings.classifier, len(plan.entries)
        authority = Authority.ASSISTANT if turn.is_assistant else Authority.PERSON
        statements = dict(statements_in(turn, before, classifier))
        plan.pieces[at] = range(first, first + len(texts))
        for text in texts:
            plan.add(
                self._entry(pb.Entry(text=text), said),
                Provenance(authority, statements.pop(text, None), None, turn.is_participant),
            )
        for text, label in statements.items():
            provenance = Provenance(authority, label, first + turns.piece_with(text, texts, turn))
            plan.add(self._entry(pb.Entry(text=text), said), provenance)
        plan.made[at] = range(first, len(plan.entries))
        if is_correction(turn, before, classifier):
            plan.corrections.append(at)

    def _holds(self, sort: str, *name: str) -> bool:
        view = self._core.view(self._core.namespace(self._request.namespace))
        return screening.holds(view, sort, *name)

    def _screen(self, state: bytes = b"") -> Screen:
        return Screen(self._policy, self._call.check, self._holds, state)

    def _heard(self, said: Said) -> Turn | None:
        """The message's turn, or None if a machine wrote it or it holds a refused secret."""
        is_refused = said.secrets and self._names.refuses
        return None if said.is_notice or is_refused else said.turn

    def _extracted(self, heard: dict[int, Turn | None], used: list[int]) -> list[pb.Entry]:
        assert self._core.extractor
        messages = []
        for at in used:
            said, turn, before = self._said[at], heard[at], heard[at - 1]
            assert turn
            question = question_answered(turn, before)
            if question or not is_courtesy(turn.text):
                when = self._entry(pb.Entry(), said).occurred_at
                messages.append(
                    {
                        "role": said.role,
                        "name": turn.speaker,
                        "content": turn.text,
                        "question": question,
                        "occurred_at": when.ToJsonString() if when.ByteSize() else None,
                    }
                )
        found = extracted(self._core.extractor, messages)
        entries = (self._entry(each, self._said[used[-1]], speaks=False) for each in found)
        return list(filter(self._passes, entries))

    def _passes(self, entry: pb.Entry) -> bool:
        """Redact an extractor's entry in place. False if it must be refused for a secret."""
        (screen := self._screen()).fields(entry)
        return not (screen.refuses and screen.found)

    def _entry(self, entry: pb.Entry, said: Said, *, speaks: bool = True) -> pb.Entry:
        """Complete the entry in place with the request's tags and metadata, and a time.

        With `speaks`, the message's speaker becomes its source.
        """
        entry.source = said.turn.speaker if speaks else entry.source
        entry.tags[:] = list(dict.fromkeys([*entry.tags, *self._request.tags]))[: limits.TAGS]
        for name, value in self._request.metadata.items():
            entry.metadata.setdefault(name, value)
        for dated in (said.message, self._request):
            if dated.HasField("occurred_at") and not entry.HasField("occurred_at"):
                entry.occurred_at.CopyFrom(dated.occurred_at)
        return entry


def _is_replaced_by_quote(question: Record, answer: pb.Entry) -> bool:
    """True if a stored question is needless now that `answer` quotes it in full.

    Had both come in one call, only the answer would have been stored.
    """
    turn, is_once = (
        turns.turn_of(question),
        sum(w.count for w in records.sightings_of(question)) == 1,
    )
    is_quoted = answer.text.startswith(f"{turn.signed(records.text_of(question))}\n")
    return is_once and is_quoted and records.is_talk(question) and tells_nothing(turn)


def _answered(txn: WriteTxn, plan: _Plan, at: int, ids: list[str], session_id: str) -> list[str]:
    """Ids of the records of the assistant's turn that message `at` replies to."""
    if at - 1 in plan.pieces:
        return [ids[place] for place in plan.pieces[at - 1]]
    if at != min(plan.pieces):
        return []
    newest = txn.live(turns.newest_ids(txn.view, session_id))
    pieces = takewhile(lambda each: records.authority(each) is Authority.ASSISTANT, newest)
    return [each.id for each in pieces]
