"""Converts between a stored session and the objects of `memsvc.patterns` that implement it."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from memsvc.api.context import CallContext
from memsvc.engine.sessions import validation as check
from memsvc.engine.sessions.stored import EPISODE, StoredSession
from memsvc.errors import InvalidArgument
from memsvc.patterns.conversation import Conversation, Message, Summary
from memsvc.patterns.extractive import ExtractiveSummarizer
from memsvc.patterns.hierarchical_summary import HierarchicalSummary
from memsvc.patterns.sliding_window import SlidingWindow
from memsvc.patterns.structured_episodic import Episode
from memsvc.patterns.summary_compression import SummaryCompression
from memsvc.patterns.vector_retrieval import Archive, VectorRetrieval
from memsvc.v1 import session_pb2 as pb
from memsvc.v1.session_record_pb2 import SessionHead, SessionSummary, SessionTurn


def to_message(said: pb.ChatMessage) -> Message:
    return Message(
        said.role,
        said.content,
        said.tool_call_ids,
        said.tool_call_id or None,
        said.payload or None,
        original=said.original,
        more_tool_call_ids=said.more_tool_call_ids,
    )


def from_message(msg: Message) -> pb.ChatMessage:
    return pb.ChatMessage(
        role=msg.role,
        content=msg.content,
        tool_call_ids=msg.tool_call_ids,
        tool_call_id=msg.tool_call_id,
        payload=msg.payload,
        summary=msg.summary,
        original=msg.original,
        more_tool_call_ids=msg.more_tool_call_ids,
    )


def to_episode(given: pb.Episode) -> Episode:
    return Episode(given.situation, given.action, given.outcome, given.tags)


def from_episode(episode: Episode) -> pb.Episode:
    return pb.Episode(
        situation=episode.situation,
        action=episode.action,
        outcome=episode.outcome,
        tags=episode.tags,
    )


def restore(head: SessionHead, archive: Archive) -> Conversation:
    pattern = _empty(head.session, archive)
    pattern.system = list(map(to_message, head.system))
    pattern.summaries = [Summary(summary.text, summary.level) for summary in head.summaries]
    pattern.turns = [list(map(to_message, turn.messages)) for turn in head.turns]
    pattern.waiting.extend(list(map(to_message, turn.messages)) for turn in head.waiting)
    return pattern


def capture(pattern: Conversation, head: SessionHead) -> None:
    """Copy a pattern's messages and summaries into `head`, the session's stored state.

    If the turns are too large to store, the oldest are first removed from the pattern, which may
    summarize them. Raises `InvalidArgument` if the system messages or the latest turn are too
    large.
    """
    system, turns = _stored(pattern.system), list(map(_stored, pattern.turns))
    if len(pattern.system) > check.SYSTEM_MESSAGES or system.ByteSize() > check.SYSTEM_BYTES:
        raise InvalidArgument(
            f"messages: system messages stay for good, and a session holds {check.SYSTEM_MESSAGES} "
            f"of them or {check.SYSTEM_BYTES:,} bytes; give passing notes another role"
        )
    if turns:
        latest = turns[-1].ByteSize() + check.FRAMING
        check.size("messages", "a tool call and its results have", latest, check.TURNS_BYTES)
    kept = _newest_within(turns, check.TURNS_BYTES)
    if len(kept) < len(turns):
        pattern.retire(len(turns) - len(kept))
    for field in (head.system, head.summaries, head.turns, head.waiting):
        del field[:]
    head.system.extend(system.messages)
    head.summaries.extend(SessionSummary(text=text, level=n) for text, n in pattern.summaries)
    head.turns.extend(kept)
    head.waiting.extend(_newest_within(list(map(_stored, pattern.waiting)), check.WAITING_BYTES))


class StoredEpisodes:
    """A session's stored episodes, as the list-like object that `StructuredEpisodic` uses."""

    def __init__(self, stored: StoredSession, call: CallContext) -> None:
        self._stored, self._call = stored, call

    def append(self, episode: Episode) -> None:
        self._stored.push({EPISODE: from_episode(episode).SerializeToString()})

    def __reversed__(self) -> Iterator[Episode]:
        for numbers in self._stored.pages(self._call):
            for value in self._stored.read(EPISODE, numbers).values():
                yield to_episode(pb.Episode.FromString(value))


def _empty(session: pb.Session, archive: Archive) -> Conversation:
    options = session.options
    match session.pattern:
        case pb.PATTERN_SUMMARY_COMPRESSION:
            summarizer = ExtractiveSummarizer(options.summary_chars)
            return SummaryCompression(options.window, options.trigger, summarizer)
        case pb.PATTERN_HIERARCHICAL_SUMMARY:
            summarizer = ExtractiveSummarizer(options.summary_chars)
            return HierarchicalSummary(options.window, options.chunk, options.fanout, summarizer)
        case pb.PATTERN_VECTOR_RETRIEVAL:
            return VectorRetrieval(options.window, archive=archive)
        case _:  # an episodic session keeps its messages in a sliding window too
            return SlidingWindow(options.window)


def _stored(turn: Iterable[Message]) -> SessionTurn:
    return SessionTurn(messages=map(from_message, turn))


def _newest_within(turns: list[SessionTurn], limit: int) -> list[SessionTurn]:
    totals = accumulate(turn.ByteSize() + check.FRAMING for turn in reversed(turns))
    return turns[len(turns) - sum(1 for total in totals if total <= limit) :]
