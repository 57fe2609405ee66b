"""Request builders for the methods of `SessionService`. See `memory_requests`."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from memsvc.api.messages import build
from memsvc.client.memory_requests import Plan, Strings, Time, messages_in
from memsvc.patterns import Episode
from memsvc.v1 import session_pb2 as pb


def create_session(
    session_id: str = "",
    pattern: int | str | None = None,
    *,
    options: pb.PatternOptions | Mapping[str, int] | None = None,
    expires_at: Time | None = None,
    ttl_seconds: int | None = None,
    remember: bool = False,
    namespace: str = "",
    request_id: str = "",
) -> Plan[pb.CreateSessionResponse]:
    """Create a session, or return it if it exists. `pattern` is a name such as "sliding_window"."""
    return Plan("CreateSession", build(pb.CreateSessionRequest, locals()))


def append_messages(
    session_id: str,
    messages: object,
    *,
    namespace: str = "",
    request_id: str = "",
) -> Plan[pb.AppendMessagesResponse]:
    """Append one message or many, all or none. OpenAI's and Anthropic's formats are accepted
    too."""
    messages = messages_in(messages)
    return Plan("AppendMessages", build(pb.AppendMessagesRequest, locals()))


def pop_message(
    session_id: str, *, namespace: str = "", request_id: str = ""
) -> Plan[pb.ChatMessage | None]:
    """Remove and return the session's last message, or `None` if it has none."""
    request = build(pb.PopMessageRequest, locals())
    return Plan("PopMessage", request, lambda r: r.message if r.HasField("message") else None)


def view_session(
    session_id: str,
    *,
    max_tokens: int | None = None,
    query: str | None = None,
    tokenizer: str | None = None,
    overhead_per_message: int | None = None,
    min_relevance: float | None = None,
    tags: Strings | None = None,
    namespace: str = "",
) -> Plan[pb.ViewSessionResponse]:
    """Return the messages for the next prompt. With `query`, long-term memories share the
    budget."""
    return Plan("ViewSession", build(pb.ViewSessionRequest, locals()))


def query_session(
    session_id: str, query: str, *, k: int | None = None, namespace: str = ""
) -> Plan[pb.QuerySessionResponse]:
    """Find the archived messages of a vector retrieval session by meaning."""
    return Plan("QuerySession", build(pb.QuerySessionRequest, locals()))


def record_episode(
    session_id: str,
    episode: pb.Episode | Episode | Mapping[str, Any],
    *,
    namespace: str = "",
    request_id: str = "",
) -> Plan[pb.RecordEpisodeResponse]:
    """Record a `situation`, `action`, `outcome` and `tags` in an episodic session."""
    episode = asdict(episode) if isinstance(episode, Episode) else episode
    return Plan("RecordEpisode", build(pb.RecordEpisodeRequest, locals()))


def recall_episodes(
    session_id: str,
    situation: Mapping[str, str] | None = None,
    *,
    tags: Strings | None = None,
    k: int | None = None,
    namespace: str = "",
) -> Plan[pb.RecallEpisodesResponse]:
    """Find the episodes whose situation is most like this one."""
    return Plan("RecallEpisodes", build(pb.RecallEpisodesRequest, locals()))


def list_sessions(
    *, page_size: int | None = None, page_token: str | None = None, namespace: str = ""
) -> Plan[Iterable[pb.Session]]:
    """List the live sessions. Pages are fetched as they are needed."""
    request = build(pb.ListSessionsRequest, locals())
    return Plan("ListSessions", request, lambda reply: reply.sessions)


def delete_session(
    session_id: str, *, namespace: str = "", request_id: str = ""
) -> Plan[pb.DeleteSessionResponse]:
    """Remove a session. Its long-term memories stay; `forget(session_id=...)` removes both."""
    return Plan("DeleteSession", build(pb.DeleteSessionRequest, locals()))
