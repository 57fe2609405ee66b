"""The handlers of SessionService, except those in the modules `messages` and `view`."""

import re
import secrets
from itertools import islice

from memsvc.api import limits, validation
from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.engine.sessions import patterns
from memsvc.engine.sessions import stored as store
from memsvc.engine.sessions import validation as check
from memsvc.engine.sessions.archive import StoredArchive
from memsvc.engine.sessions.removal import delete_session
from memsvc.engine.sessions.stored import StoredSession
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import AlreadyExists, FailedPrecondition, InvalidArgument
from memsvc.patterns import structured_episodic, vector_retrieval
from memsvc.patterns.structured_episodic import StructuredEpisodic
from memsvc.patterns.vector_retrieval import VectorRetrieval
from memsvc.v1 import session_pb2 as pb
from memsvc.v1.session_record_pb2 import SessionHead


def create(
    core: Core, request: pb.CreateSessionRequest, call: CallContext
) -> pb.CreateSessionResponse:
    namespace = core.namespace(request.namespace)
    validation.name("session_id", request.session_id)
    validation.between("ttl_seconds", request.ttl_seconds, 0, limits.INT32_MAX)
    expiry = validation.moment(request, "expires_at")
    if expiry is not None and request.ttl_seconds:
        raise InvalidArgument("expires_at: cannot be combined with ttl_seconds; give one of them")
    pattern = request.pattern or pb.PATTERN_SLIDING_WINDOW
    wanted = pb.Session(
        session_id=request.session_id or secrets.token_hex(16),
        pattern=pattern,
        options=check.options(pattern, request.options),
        ttl_seconds=request.ttl_seconds,
        remember=request.remember,
    )
    if expiry is not None:
        wanted.expires_at.FromMicroseconds(expiry)

    def decide(txn: WriteTxn) -> pb.CreateSessionResponse:
        if not store.is_live(wanted, txn.now):
            raise InvalidArgument("expires_at: is in the past; give a later time")
        if existing := store.find(txn.view, wanted.session_id):
            if _settings(existing.session) != _settings(wanted):
                raise AlreadyExists(
                    "session_id: names a session with other settings; delete it or take another id"
                )
            return pb.CreateSessionResponse(session=existing.session)
        delete_session(txn, wanted.session_id)
        new = StoredSession(txn.view, SessionHead(session=wanted))
        new.head.incarnation = secrets.randbits(64)
        new.session.created_at.FromMicroseconds(txn.now)
        new.save(txn)
        return pb.CreateSessionResponse(session=new.session, created=True)

    return core.mutate(namespace, request, pb.CreateSessionResponse, decide, call)


def query(
    core: Core, request: pb.QuerySessionRequest, call: CallContext
) -> pb.QuerySessionResponse:
    namespace = core.namespace(request.namespace)
    check.session_id(request.session_id)
    validation.text("query", request.query, limits.QUERY_BYTES)
    k = check.k(request.k, vector_retrieval.K)
    stored = _require(core.view(namespace), request.session_id, pb.PATTERN_VECTOR_RETRIEVAL)
    pattern = VectorRetrieval(archive=StoredArchive(core, stored, call))
    reply, room = pb.QuerySessionResponse(), limits.MESSAGE_BYTES
    for msg, score in pattern.search(request.query, k):
        match = pb.Match(message=patterns.from_message(msg), score=score)
        if (room := room - match.ByteSize() - check.FRAMING) < 0:
            break
        reply.matches.append(match)
    return reply


def record_episode(
    core: Core, request: pb.RecordEpisodeRequest, call: CallContext
) -> pb.RecordEpisodeResponse:
    namespace = core.namespace(request.namespace)
    check.session_id(request.session_id)
    check.episode("episode", request.episode)

    def decide(txn: WriteTxn) -> pb.RecordEpisodeResponse:
        stored = _require(txn.view, request.session_id, pb.PATTERN_STRUCTURED_EPISODIC)
        pattern = StructuredEpisodic(episodes=patterns.StoredEpisodes(stored, call))
        pattern.record_episode(patterns.to_episode(request.episode))
        stored.session.episode_count = min(stored.session.episode_count + 1, limits.INT32_MAX)
        stored.save(txn)
        return pb.RecordEpisodeResponse(session=stored.session)

    return core.mutate(namespace, request, pb.RecordEpisodeResponse, decide, call)


def recall_episodes(
    core: Core, request: pb.RecallEpisodesRequest, call: CallContext
) -> pb.RecallEpisodesResponse:
    namespace = core.namespace(request.namespace)
    check.session_id(request.session_id)
    validation.metadata("situation", request.situation)
    validation.names("tags", request.tags, limits.TAGS)
    k = check.k(request.k, structured_episodic.K)
    stored = _require(core.view(namespace), request.session_id, pb.PATTERN_STRUCTURED_EPISODIC)
    pattern = StructuredEpisodic(episodes=patterns.StoredEpisodes(stored, call))
    found = pattern.recall_episodes(request.situation, request.tags, k)
    return pb.RecallEpisodesResponse(episodes=map(patterns.from_episode, found))


def list_sessions(
    core: Core, request: pb.ListSessionsRequest, call: CallContext
) -> pb.ListSessionsResponse:
    reading = core.view(core.namespace(request.namespace))
    size = validation.page_size(request.page_size)
    if not re.fullmatch(f"|[0-9a-f]{{{2 * store.KEY_BYTES}}}", request.page_token):
        raise InvalidArgument("page_token: is not from ListSessions; leave it out to start again")
    found = store.scan(reading, bytes.fromhex(request.page_token))
    live = (each.session for each in found if store.is_live(each.session, reading.now))
    reply = pb.ListSessionsResponse(sessions=islice(live, size))
    if next(live, None) is not None:
        reply.next_page_token = store.session_key(reply.sessions[-1].session_id).hex()
    return reply


def delete(
    core: Core, request: pb.DeleteSessionRequest, call: CallContext
) -> pb.DeleteSessionResponse:
    namespace = core.namespace(request.namespace)
    check.session_id(request.session_id)

    def decide(txn: WriteTxn) -> pb.DeleteSessionResponse:
        return pb.DeleteSessionResponse(deleted=delete_session(txn, request.session_id))

    return core.mutate(namespace, request, pb.DeleteSessionResponse, decide, call)


def _settings(session: pb.Session) -> tuple[object, ...]:
    lifetime = session.ttl_seconds or session.expires_at
    return session.pattern, session.options, lifetime, session.remember


def _require(reading: ReadView, session_id: str, pattern: pb.Pattern) -> StoredSession:
    stored = store.require(reading, session_id)
    if stored.session.pattern != pattern:
        raise FailedPrecondition(
            f"session_id: names a session of {pb.Pattern.Name(stored.session.pattern)}; "
            f"create one of {pb.Pattern.Name(pattern)} for this call"
        )
    return stored
