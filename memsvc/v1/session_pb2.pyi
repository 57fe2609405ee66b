from google.protobuf import timestamp_pb2 as _timestamp_pb2
from memsvc.v1 import memory_pb2 as _memory_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Pattern(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PATTERN_UNSPECIFIED: _ClassVar[Pattern]
    PATTERN_SLIDING_WINDOW: _ClassVar[Pattern]
    PATTERN_SUMMARY_COMPRESSION: _ClassVar[Pattern]
    PATTERN_HIERARCHICAL_SUMMARY: _ClassVar[Pattern]
    PATTERN_VECTOR_RETRIEVAL: _ClassVar[Pattern]
    PATTERN_STRUCTURED_EPISODIC: _ClassVar[Pattern]
PATTERN_UNSPECIFIED: Pattern
PATTERN_SLIDING_WINDOW: Pattern
PATTERN_SUMMARY_COMPRESSION: Pattern
PATTERN_HIERARCHICAL_SUMMARY: Pattern
PATTERN_VECTOR_RETRIEVAL: Pattern
PATTERN_STRUCTURED_EPISODIC: Pattern

class PatternOptions(_message.Message):
    __slots__ = ("window", "trigger", "chunk", "fanout", "summary_chars", "capacity")
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    TRIGGER_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    FANOUT_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_CHARS_FIELD_NUMBER: _ClassVar[int]
    CAPACITY_FIELD_NUMBER: _ClassVar[int]
    window: int
    trigger: int
    chunk: int
    fanout: int
    summary_chars: int
    capacity: int
    def __init__(self, window: _Optional[int] = ..., trigger: _Optional[int] = ..., chunk: _Optional[int] = ..., fanout: _Optional[int] = ..., summary_chars: _Optional[int] = ..., capacity: _Optional[int] = ...) -> None: ...

class ChatMessage(_message.Message):
    __slots__ = ("role", "content", "tool_call_ids", "tool_call_id", "payload", "summary", "original", "more_tool_call_ids")
    ROLE_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    TOOL_CALL_IDS_FIELD_NUMBER: _ClassVar[int]
    TOOL_CALL_ID_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_FIELD_NUMBER: _ClassVar[int]
    MORE_TOOL_CALL_IDS_FIELD_NUMBER: _ClassVar[int]
    role: str
    content: str
    tool_call_ids: _containers.RepeatedScalarFieldContainer[str]
    tool_call_id: str
    payload: str
    summary: bool
    original: str
    more_tool_call_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, role: _Optional[str] = ..., content: _Optional[str] = ..., tool_call_ids: _Optional[_Iterable[str]] = ..., tool_call_id: _Optional[str] = ..., payload: _Optional[str] = ..., summary: bool = ..., original: _Optional[str] = ..., more_tool_call_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Episode(_message.Message):
    __slots__ = ("situation", "action", "outcome", "tags")
    class SituationEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SITUATION_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    situation: _containers.ScalarMap[str, str]
    action: str
    outcome: str
    tags: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, situation: _Optional[_Mapping[str, str]] = ..., action: _Optional[str] = ..., outcome: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ...) -> None: ...

class Session(_message.Message):
    __slots__ = ("session_id", "pattern", "options", "created_at", "updated_at", "expires_at", "ttl_seconds", "message_count", "episode_count", "remember")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    UPDATED_AT_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    TTL_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_COUNT_FIELD_NUMBER: _ClassVar[int]
    EPISODE_COUNT_FIELD_NUMBER: _ClassVar[int]
    REMEMBER_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    pattern: Pattern
    options: PatternOptions
    created_at: _timestamp_pb2.Timestamp
    updated_at: _timestamp_pb2.Timestamp
    expires_at: _timestamp_pb2.Timestamp
    ttl_seconds: int
    message_count: int
    episode_count: int
    remember: bool
    def __init__(self, session_id: _Optional[str] = ..., pattern: _Optional[_Union[Pattern, str]] = ..., options: _Optional[_Union[PatternOptions, _Mapping]] = ..., created_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., updated_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., expires_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., ttl_seconds: _Optional[int] = ..., message_count: _Optional[int] = ..., episode_count: _Optional[int] = ..., remember: bool = ...) -> None: ...

class CreateSessionRequest(_message.Message):
    __slots__ = ("namespace", "session_id", "pattern", "options", "expires_at", "ttl_seconds", "request_id", "remember")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    TTL_SECONDS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    REMEMBER_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    session_id: str
    pattern: Pattern
    options: PatternOptions
    expires_at: _timestamp_pb2.Timestamp
    ttl_seconds: int
    request_id: str
    remember: bool
    def __init__(self, namespace: _Optional[str] = ..., session_id: _Optional[str] = ..., pattern: _Optional[_Union[Pattern, str]] = ..., options: _Optional[_Union[PatternOptions, _Mapping]] = ..., expires_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., ttl_seconds: _Optional[int] = ..., request_id: _Optional[str] = ..., remember: bool = ...) -> None: ...

class CreateSessionResponse(_message.Message):
    __slots__ = ("session", "created")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    CREATED_FIELD_NUMBER: _ClassVar[int]
    session: Session
    created: bool
    def __init__(self, session: _Optional[_Union[Session, _Mapping]] = ..., created: bool = ...) -> None: ...

class AppendMessagesRequest(_message.Message):
    __slots__ = ("namespace", "session_id", "messages", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    session_id: str
    messages: _containers.RepeatedCompositeFieldContainer[ChatMessage]
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., session_id: _Optional[str] = ..., messages: _Optional[_Iterable[_Union[ChatMessage, _Mapping]]] = ..., request_id: _Optional[str] = ...) -> None: ...

class AppendMessagesResponse(_message.Message):
    __slots__ = ("session", "secrets")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    session: Session
    secrets: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, session: _Optional[_Union[Session, _Mapping]] = ..., secrets: _Optional[_Iterable[str]] = ...) -> None: ...

class PopMessageRequest(_message.Message):
    __slots__ = ("namespace", "session_id", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    session_id: str
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., session_id: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class PopMessageResponse(_message.Message):
    __slots__ = ("message", "session")
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    message: ChatMessage
    session: Session
    def __init__(self, message: _Optional[_Union[ChatMessage, _Mapping]] = ..., session: _Optional[_Union[Session, _Mapping]] = ...) -> None: ...

class ViewSessionRequest(_message.Message):
    __slots__ = ("namespace", "session_id", "max_tokens", "query", "tokenizer", "overhead_per_message", "min_relevance", "tags")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    MAX_TOKENS_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    TOKENIZER_FIELD_NUMBER: _ClassVar[int]
    OVERHEAD_PER_MESSAGE_FIELD_NUMBER: _ClassVar[int]
    MIN_RELEVANCE_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    session_id: str
    max_tokens: int
    query: str
    tokenizer: str
    overhead_per_message: int
    min_relevance: float
    tags: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, namespace: _Optional[str] = ..., session_id: _Optional[str] = ..., max_tokens: _Optional[int] = ..., query: _Optional[str] = ..., tokenizer: _Optional[str] = ..., overhead_per_message: _Optional[int] = ..., min_relevance: _Optional[float] = ..., tags: _Optional[_Iterable[str]] = ...) -> None: ...

class ViewSessionResponse(_message.Message):
    __slots__ = ("messages", "memories", "retrieved", "token_count", "tokenizer", "omitted", "session")
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    MEMORIES_FIELD_NUMBER: _ClassVar[int]
    RETRIEVED_FIELD_NUMBER: _ClassVar[int]
    TOKEN_COUNT_FIELD_NUMBER: _ClassVar[int]
    TOKENIZER_FIELD_NUMBER: _ClassVar[int]
    OMITTED_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    messages: _containers.RepeatedCompositeFieldContainer[ChatMessage]
    memories: _containers.RepeatedCompositeFieldContainer[_memory_pb2.Memory]
    retrieved: _containers.RepeatedCompositeFieldContainer[Match]
    token_count: int
    tokenizer: str
    omitted: int
    session: Session
    def __init__(self, messages: _Optional[_Iterable[_Union[ChatMessage, _Mapping]]] = ..., memories: _Optional[_Iterable[_Union[_memory_pb2.Memory, _Mapping]]] = ..., retrieved: _Optional[_Iterable[_Union[Match, _Mapping]]] = ..., token_count: _Optional[int] = ..., tokenizer: _Optional[str] = ..., omitted: _Optional[int] = ..., session: _Optional[_Union[Session, _Mapping]] = ...) -> None: ...

class Match(_message.Message):
    __slots__ = ("message", "score")
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    message: ChatMessage
    score: float
    def __init__(self, message: _Optional[_Union[ChatMessage, _Mapping]] = ..., score: _Optional[float] = ...) -> None: ...

class QuerySessionRequest(_message.Message):
    __slots__ = ("namespace", "session_id", "query", "k")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    session_id: str
    query: str
    k: int
    def __init__(self, namespace: _Optional[str] = ..., session_id: _Optional[str] = ..., query: _Optional[str] = ..., k: _Optional[int] = ...) -> None: ...

class QuerySessionResponse(_message.Message):
    __slots__ = ("matches",)
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    matches: _containers.RepeatedCompositeFieldContainer[Match]
    def __init__(self, matches: _Optional[_Iterable[_Union[Match, _Mapping]]] = ...) -> None: ...

class RecordEpisodeRequest(_message.Message):
    __slots__ = ("namespace", "session_id", "episode", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    EPISODE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    session_id: str
    episode: Episode
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., session_id: _Optional[str] = ..., episode: _Optional[_Union[Episode, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class RecordEpisodeResponse(_message.Message):
    __slots__ = ("session", "secrets")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    session: Session
    secrets: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, session: _Optional[_Union[Session, _Mapping]] = ..., secrets: _Optional[_Iterable[str]] = ...) -> None: ...

class RecallEpisodesRequest(_message.Message):
    __slots__ = ("namespace", "session_id", "situation", "tags", "k")
    class SituationEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    SITUATION_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    session_id: str
    situation: _containers.ScalarMap[str, str]
    tags: _containers.RepeatedScalarFieldContainer[str]
    k: int
    def __init__(self, namespace: _Optional[str] = ..., session_id: _Optional[str] = ..., situation: _Optional[_Mapping[str, str]] = ..., tags: _Optional[_Iterable[str]] = ..., k: _Optional[int] = ...) -> None: ...

class RecallEpisodesResponse(_message.Message):
    __slots__ = ("episodes",)
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    episodes: _containers.RepeatedCompositeFieldContainer[Episode]
    def __init__(self, episodes: _Optional[_Iterable[_Union[Episode, _Mapping]]] = ...) -> None: ...

class ListSessionsRequest(_message.Message):
    __slots__ = ("namespace", "page_size", "page_token")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    page_size: int
    page_token: str
    def __init__(self, namespace: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListSessionsResponse(_message.Message):
    __slots__ = ("sessions", "next_page_token")
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedCompositeFieldContainer[Session]
    next_page_token: str
    def __init__(self, sessions: _Optional[_Iterable[_Union[Session, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DeleteSessionRequest(_message.Message):
    __slots__ = ("namespace", "session_id", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    session_id: str
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., session_id: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DeleteSessionResponse(_message.Message):
    __slots__ = ("deleted",)
    DELETED_FIELD_NUMBER: _ClassVar[int]
    deleted: bool
    def __init__(self, deleted: bool = ...) -> None: ...
