"""ViewSession: recent turns, summaries, archived messages and long-term memories in one budget.

System messages and the latest turn are always included. With a query, its results and the
conversation each get half of the remaining tokens, and either may use what the other leaves.
"""

from collections.abc import Callable, Iterable
from functools import cache

from memsvc.api import limits, validation
from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.engine.read.handler import recall
from memsvc.engine.sessions import validation as check
from memsvc.engine.sessions.archive import StoredArchive
from memsvc.engine.sessions.patterns import from_message, restore
from memsvc.engine.sessions.stored import require
from memsvc.errors import InvalidArgument
from memsvc.patterns.conversation import Conversation, Message, Summary, flatten
from memsvc.patterns.extractive import SHORTEST_SUMMARY, ExtractiveSummarizer
from memsvc.patterns.vector_retrieval import VectorRetrieval
from memsvc.v1 import session_pb2 as pb
from memsvc.v1.memory_pb2 import Memory, RecallRequest

OVERHEAD = 10_000  # the largest `overhead_per_message`; more could overflow `token_count`
RETRIEVED = 10  # the most archived messages in a view; lower-ranked ones are noise
SHRINK = 0.8  # each attempt to fit a summary cuts it to at most this fraction

Cost = Callable[[Iterable[Message]], int]


def view(core: Core, request: pb.ViewSessionRequest, call: CallContext) -> pb.ViewSessionResponse:
    namespace = core.namespace(request.namespace)
    _check(request)
    counter = core.counters.get(request.tokenizer)
    stored = require(core.view(namespace), request.session_id)
    pattern = restore(stored.head, StoredArchive(core, stored, call))
    count, overhead = cache(counter.count), request.overhead_per_message

    def cost(messages: Iterable[Message]) -> int:
        texts = [(msg.content, msg.payload) for msg in messages]
        return overhead * len(texts) + sum(count(t) for pair in texts for t in pair if t)

    whole = pattern.view()
    budget = request.max_tokens or cost(whole) + limits.DEFAULT_BUDGET
    least = cost(flatten([pattern.system, *pattern.turns[-1:]]))
    if least > budget:
        raise InvalidArgument(
            f"max_tokens: is {budget}, too few for the system messages and the latest turn; "
            f"the minimum is {least}"
        )
    found = _Found(cost, overhead, limits.MESSAGE_BYTES - stored.head.ByteSize() - 16 * limits.KIB)
    if request.query:
        room = (budget + least) // 2 if request.max_tokens else budget
        sure = _live(pattern, room, cost)
        found.search(core, request, call, pattern, sure, budget - cost(sure))
    messages = _live(pattern, budget - found.tokens(), cost)
    found.leave_out(messages)
    return pb.ViewSessionResponse(
        messages=map(from_message, messages),
        memories=found.memories,
        retrieved=[pb.Match(message=from_message(m), score=s) for m, s in found.retrieved.items()],
        token_count=cost(messages) + found.tokens(),
        tokenizer=counter.name,
        omitted=len(whole) - len(messages),
        session=stored.session,
    )


def _check(request: pb.ViewSessionRequest) -> None:
    check.session_id(request.session_id)
    validation.between("max_tokens", request.max_tokens, 0, limits.BUDGET)
    validation.between("overhead_per_message", request.overhead_per_message, 0, OVERHEAD)
    validation.between("min_relevance", request.min_relevance, 0, 1)
    validation.names("tags", request.tags, limits.TAGS)
    if request.query:
        validation.text("query", request.query, limits.QUERY_BYTES)


def _live(pattern: Conversation, room: int, cost: Cost) -> list[Message]:
    """The system messages, summaries and recent turns that fit in `room` tokens.

    After the system messages and the latest turn, summaries get half of the tokens, or more if the
    earlier turns leave more.
    """
    earlier, shown = pattern.turns[:-1], pattern.turns[-1:]
    room -= cost(flatten([pattern.system, *shown]))
    summaries = [summary.message() for summary in pattern.summaries if summary.text]
    summaries = _condensed(summaries, max(room // 2, room - cost(flatten(earlier))), cost)
    room -= cost(summaries)
    for turn in reversed(earlier):
        if (room := room - cost(turn)) < 0:
            break
        shown.append(turn)
    return [*pattern.system, *summaries, *flatten(reversed(shown))]


def _condensed(summaries: list[Message], room: int, cost: Cost) -> list[Message]:
    """The summaries if they fit in `room` tokens, or else one shorter summary of them, or none."""
    shorter = summaries
    while (tokens := cost(shorter)) > room:
        length = sum(len(msg.content) for msg in shorter)
        if (chars := int(length * min(room / tokens, SHRINK))) < SHORTEST_SUMMARY:
            return []
        shorter = [Summary(ExtractiveSummarizer(chars)(summaries)).message()]
    return shorter


class _Found:
    """The memories and archived messages that a query adds to a view, within its size limits."""

    def __init__(self, cost: Cost, overhead: int, free_bytes: int) -> None:
        self.memories: list[Memory] = []
        self.retrieved: dict[Message, float] = {}
        self._cost, self._overhead, self._free_bytes = cost, overhead, free_bytes
        self._said: set[str] = set()

    def tokens(self) -> int:
        return self._cost(self.retrieved) + sum(m.tokens + self._overhead for m in self.memories)

    def search(
        self,
        core: Core,
        request: pb.ViewSessionRequest,
        call: CallContext,
        pattern: Conversation,
        shown: list[Message],
        room: int,
    ) -> None:
        self._said = {msg.content for msg in shown}
        matches = []
        if isinstance(pattern, VectorRetrieval):
            matches = pattern.search(request.query, RETRIEVED + len(shown))
        self._retrieve(matches, room // 2)
        if (left := room - self.tokens()) > 0:
            self._recall(core, request, call, left)
        self._retrieve(matches, room)
        self.retrieved = {msg: score for msg, score in matches if msg in self.retrieved}

    def leave_out(self, shown: list[Message]) -> None:
        said = {msg.content for msg in shown}
        self.memories = [memory for memory in self.memories if memory.text not in said]
        self.retrieved = {m: score for m, score in self.retrieved.items() if m.content not in said}

    def _retrieve(self, matches: list[tuple[Message, float]], room: int) -> None:
        for msg, score in matches:
            fits = len(self.retrieved) < RETRIEVED and self.tokens() + self._cost([msg]) <= room
            if fits and score > 0 and self._admit(msg.content, from_message(msg).ByteSize()):
                self.retrieved[msg] = score

    def _recall(
        self, core: Core, request: pb.ViewSessionRequest, call: CallContext, room: int
    ) -> None:
        asked = RecallRequest(
            namespace=request.namespace,
            query=request.query,
            tags=request.tags,
            min_relevance=request.min_relevance,
            tokenizer=request.tokenizer,
            overhead_per_memory=self._overhead,
            max_tokens=room,
        )
        for reply in recall(core, asked, call):
            self.memories += [m for m in reply.memories if self._admit(m.text, m.ByteSize())]

    def _admit(self, text: str, size: int) -> bool:
        size += 3 * check.FRAMING  # for a match's score and its protobuf framing
        if text in self._said or size > self._free_bytes:
            return False
        self._said.add(text)
        self._free_bytes -= size
        return True
