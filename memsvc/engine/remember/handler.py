"""The Remember handler: makes entries of the messages that are new, and stores them as captured."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

from memsvc.api import chat, limits, records, validation
from memsvc.api.context import CallContext
from memsvc.capture.noise import is_courtesy, is_narration, without_asides
from memsvc.capture.turns import SHORT_REPLY, Turn, question_answered, tells_nothing, texts_of
from memsvc.engine.core import Core
from memsvc.engine.remember import ledger
from memsvc.engine.remember.extractor import extracted
from memsvc.engine.screening import Screen
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write.handler import Writer
from memsvc.errors import InvalidArgument
from memsvc.patterns.conversation import SYSTEM_ROLES
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import Record

SILENT_ROLES = (*SYSTEM_ROLES, "tool", "function", "reasoning")


def remember(core: Core, request: pb.RememberRequest, call: CallContext) -> pb.RememberResponse:
    namespace = core.namespace(request.namespace)
    validation.name("session_id", request.session_id)
    validation.names("tags", request.tags, limits.TAGS)
    validation.metadata("metadata", request.metadata)
    validation.moment(request, "occurred_at")
    validation.count("messages", request.messages, limits.MESSAGES)
    if not request.messages:
        raise InvalidArgument("messages: is empty; give at least one")
    with core.writes.running():
        capture = Capture(core, request, call)
        return core.mutate(namespace, request, pb.RememberResponse, capture.decide, call)


@dataclass(frozen=True)
class _Said:
    """A message that has words of its speaker's own."""

    message: pb.ConversationMessage
    role: str
    turn: Turn
    mark: bytes


class _Plan(NamedTuple):
    writer: Writer | None  # of the entries, if there are any
    used: set[int]  # the messages that they come from


class Capture:
    """Decides one Remember, and keeps what it has made of the messages across its retries."""

    def __init__(self, core: Core, request: pb.RememberRequest, call: CallContext) -> None:
        self._core, self._request, self._call = core, request, call
        self._screen = Screen.for_capture(core.settings, call.check)
        self._labels = pb.Entry(tags=request.tags, metadata=request.metadata)
        self._screen.require(self._labels, "tags or metadata")
        self._said = _spoken(request, call)
        opening = self._said[0].mark if self._said else b""
        self._session_id = request.session_id or f"conversation-{opening.hex()}"
        self._plans: dict[tuple[tuple[int, ...], str], _Plan] = {}

    def decide(self, txn: WriteTxn) -> pb.RememberResponse:
        had = ledger.read(txn.view, self._session_id)
        new = self._new(set(had.marks))
        last = txn.view.live([had.last_id]).get(had.last_id) if new[:1] == (0,) else None
        if (key := (new, last.id if last else "")) not in self._plans:
            self._plans[key] = self._plan(new, last)
        writer, used = self._plans[key]
        stored = writer.decide(txn) if writer else pb.StoreResponse()
        ids = [result.id for result in stored.results]
        if new:
            has_last = ids and len(self._said) - 1 in used and not self._core.extractor
            marks = had.marks + [self._said[at].mark for at in new]
            ledger.write(txn, self._session_id, ledger.Ledger(marks, ids[-1] if has_last else ""))
        skipped = len(self._said) - len(new)
        return pb.RememberResponse(
            stored=stored.stored,
            merged=stored.merged,
            skipped=skipped,
            left_out=len(self._request.messages) - skipped - len(used),
            total_memories=txn.total_memories(),
            ids=ids,
            secrets=self._screen.found,
            session_id=self._session_id,
        )

    def _new(self, known: set[bytes]) -> tuple[int, ...]:
        """A short reply to a new message is new, even if it is the second "Yes." of the session."""
        new: list[int] = []
        for at, said in enumerate(self._said):
            is_reply = new[-1:] == [at - 1] and len(said.turn.text) <= SHORT_REPLY
            if is_reply or said.mark not in known:
                new.append(at)
        return tuple(new)

    def _plan(self, new: tuple[int, ...], last: Record | None) -> _Plan:
        """`last` holds what was said just before this request's messages."""
        turns: dict[int, Turn | None] = {-1: _turn_of(last) if last else None}
        for at in sorted({*new, *(at - 1 for at in new if at)}):
            turns[at] = self._screened(
                self._said[at].turn, self._said[at - 1].turn if at else turns[-1]
            )
        kept = {at: turn for at in new if (turn := turns[at])}
        entries: list[pb.Entry] = []
        used = set()
        for at, turn in kept.items():
            self._call.check()
            following = kept.get(at + 1)
            is_quoted = following and tells_nothing(turn) and question_answered(following, turn)
            is_needless = is_quoted and not question_answered(turn, turns[at - 1])
            texts = [] if is_needless else texts_of(turn, turns[at - 1])
            entries += (self._entry(pb.Entry(text=text), self._said[at]) for text in texts)
            if texts or is_needless:
                used.add(at)
        if self._core.extractor and used:
            entries = self._extracted(turns, sorted(used))
        elif last and entries and 0 in used and _is_stood_in_for(last, entries[0]):
            entries[0].supersedes.append(last.id)
        request = pb.StoreRequest(session_id=self._session_id, entries=entries)
        return _Plan(
            Writer(self._core, request, self._call, captured=True) if entries else None, used
        )

    def _screened(self, turn: Turn, before: Turn | None) -> Turn | None:
        text = self._screen.reply(turn.text, before.text if before else "")
        return None if text is None else replace(turn, text=text)

    def _extracted(self, turns: dict[int, Turn | None], used: list[int]) -> list[pb.Entry]:
        assert self._core.extractor
        messages = []
        for at in used:
            said, turn, before = self._said[at], turns[at], turns[at - 1]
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
        return [entry for entry in entries if self._screen.passes(entry)]

    def _entry(self, entry: pb.Entry, said: _Said, *, speaks: bool = True) -> pb.Entry:
        """With what it lacks of the request's labels, and of the message's speaker and time."""
        entry.source = said.turn.speaker if speaks else entry.source
        entry.tags[:] = list(dict.fromkeys([*entry.tags, *self._labels.tags]))[: limits.TAGS]
        for name, value in self._labels.metadata.items():
            entry.metadata.setdefault(name, value)
        for dated in (said.message, self._request):
            if dated.HasField("occurred_at") and not entry.HasField("occurred_at"):
                entry.occurred_at.CopyFrom(dated.occurred_at)
        return entry


def _is_stood_in_for(question: Record, answer: pb.Entry) -> bool:
    """Whether it would not have been stored, had its answer come in the same call."""
    turn, is_once = _turn_of(question), sum(w.count for w in records.sightings_of(question)) == 1
    is_quoted = answer.text.startswith(f"{turn.signed(records.text_of(question))}\n")
    return is_once and is_quoted and records.is_captured(question) and tells_nothing(turn)


def _turn_of(record: Record) -> Turn:
    speaker = records.last_sighting(record).source
    return Turn(speaker, records.text_of(record).rpartition(f"\n{speaker}: ")[2])


def _spoken(request: pb.RememberRequest, call: CallContext) -> list[_Said]:
    said: list[_Said] = []
    seen = Counter[bytes]()
    for place, message in enumerate(request.messages):
        call.check()
        at, role, name, text = f"messages[{place}]", message.role, message.name, message.content
        reading = chat.read(message.original, at) if message.original else chat.Reading()
        role, name = role or reading.role, name or reading.name
        validation.text(f"{at}.role", role, limits.NAME_BYTES)
        validation.name(f"{at}.name", name)
        when = validation.moment(message, "occurred_at", f"{at}.")
        role, text = role.strip().lower(), without_asides(text or "\n\n".join(reading.said))
        if role in SILENT_ROLES or not text or (reading.call_ids and is_narration(text)):
            continue
        if said and said[-1].role == role == "assistant" and is_narration(said[-1].turn.text):
            said.pop()
        turn = Turn(name or role, text, is_named=bool(name))
        said.append(_Said(message, role, turn, _mark(turn, when, seen)))
    return said


def _mark(turn: Turn, when: int | None, seen: Counter[bytes]) -> bytes:
    """The second "Yes." of a conversation is another message than the first."""
    mark = ledger.mark_of(turn.speaker, turn.text, when)
    seen[mark] += 1
    return ledger.mark_of(mark, seen[mark])
