from google.protobuf import field_mask_pb2 as _field_mask_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from memsvc.v1 import api_key_pb2 as _api_key_pb2
from memsvc.v1 import record_pb2 as _record_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OUTCOME_UNSPECIFIED: _ClassVar[Outcome]
    OUTCOME_STORED: _ClassVar[Outcome]
    OUTCOME_DUPLICATE: _ClassVar[Outcome]
    OUTCOME_MERGED: _ClassVar[Outcome]
    OUTCOME_REPLACED: _ClassVar[Outcome]

class Section(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SECTION_UNSPECIFIED: _ClassVar[Section]
    SECTION_PINNED: _ClassVar[Section]
    SECTION_RULES: _ClassVar[Section]
    SECTION_USER: _ClassVar[Section]
    SECTION_FACTS: _ClassVar[Section]
    SECTION_HANDOFF: _ClassVar[Section]

class EventKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EVENT_KIND_UNSPECIFIED: _ClassVar[EventKind]
    EVENT_KIND_SAID: _ClassVar[EventKind]
    EVENT_KIND_EDITED: _ClassVar[EventKind]
    EVENT_KIND_REPLACED: _ClassVar[EventKind]
    EVENT_KIND_FADED: _ClassVar[EventKind]
OUTCOME_UNSPECIFIED: Outcome
OUTCOME_STORED: Outcome
OUTCOME_DUPLICATE: Outcome
OUTCOME_MERGED: Outcome
OUTCOME_REPLACED: Outcome
SECTION_UNSPECIFIED: Section
SECTION_PINNED: Section
SECTION_RULES: Section
SECTION_USER: Section
SECTION_FACTS: Section
SECTION_HANDOFF: Section
EVENT_KIND_UNSPECIFIED: EventKind
EVENT_KIND_SAID: EventKind
EVENT_KIND_EDITED: EventKind
EVENT_KIND_REPLACED: EventKind
EVENT_KIND_FADED: EventKind

class Entry(_message.Message):
    __slots__ = ("text", "source", "tags", "metadata", "occurred_at", "expires_at", "pinned", "key", "supersedes", "keep_separate", "kind", "keep_secrets", "synced", "mask_secrets")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_AT_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    SUPERSEDES_FIELD_NUMBER: _ClassVar[int]
    KEEP_SEPARATE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    KEEP_SECRETS_FIELD_NUMBER: _ClassVar[int]
    SYNCED_FIELD_NUMBER: _ClassVar[int]
    MASK_SECRETS_FIELD_NUMBER: _ClassVar[int]
    text: str
    source: str
    tags: _containers.RepeatedScalarFieldContainer[str]
    metadata: _containers.ScalarMap[str, str]
    occurred_at: _timestamp_pb2.Timestamp
    expires_at: _timestamp_pb2.Timestamp
    pinned: bool
    key: str
    supersedes: _containers.RepeatedScalarFieldContainer[str]
    keep_separate: bool
    kind: _record_pb2.Kind
    keep_secrets: bool
    synced: bool
    mask_secrets: bool
    def __init__(self, text: _Optional[str] = ..., source: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ..., metadata: _Optional[_Mapping[str, str]] = ..., occurred_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., expires_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., pinned: bool = ..., key: _Optional[str] = ..., supersedes: _Optional[_Iterable[str]] = ..., keep_separate: bool = ..., kind: _Optional[_Union[_record_pb2.Kind, str]] = ..., keep_secrets: bool = ..., synced: bool = ..., mask_secrets: bool = ...) -> None: ...

class Memory(_message.Message):
    __slots__ = ("id", "text", "key", "source", "tags", "metadata", "level", "pinned", "occurred_at", "recorded_at", "expires_at", "last_referenced", "conflicts_with", "etag", "session_id", "relevance", "tokens", "shortened", "explanation", "sightings", "versions", "replaced_by", "fades_at", "outdated_by", "same_as", "original_text", "original_erased", "captured", "evicts_at", "merged_at", "timeline", "secrets", "undo_token", "kind", "section", "rejected_by", "turn_ids", "probably_same_as", "timeline_omitted", "namespace")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_AT_FIELD_NUMBER: _ClassVar[int]
    RECORDED_AT_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    LAST_REFERENCED_FIELD_NUMBER: _ClassVar[int]
    CONFLICTS_WITH_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    RELEVANCE_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    SHORTENED_FIELD_NUMBER: _ClassVar[int]
    EXPLANATION_FIELD_NUMBER: _ClassVar[int]
    SIGHTINGS_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    REPLACED_BY_FIELD_NUMBER: _ClassVar[int]
    FADES_AT_FIELD_NUMBER: _ClassVar[int]
    OUTDATED_BY_FIELD_NUMBER: _ClassVar[int]
    SAME_AS_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_TEXT_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_ERASED_FIELD_NUMBER: _ClassVar[int]
    CAPTURED_FIELD_NUMBER: _ClassVar[int]
    EVICTS_AT_FIELD_NUMBER: _ClassVar[int]
    MERGED_AT_FIELD_NUMBER: _ClassVar[int]
    TIMELINE_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    UNDO_TOKEN_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SECTION_FIELD_NUMBER: _ClassVar[int]
    REJECTED_BY_FIELD_NUMBER: _ClassVar[int]
    TURN_IDS_FIELD_NUMBER: _ClassVar[int]
    PROBABLY_SAME_AS_FIELD_NUMBER: _ClassVar[int]
    TIMELINE_OMITTED_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    id: str
    text: str
    key: str
    source: str
    tags: _containers.RepeatedScalarFieldContainer[str]
    metadata: _containers.ScalarMap[str, str]
    level: _record_pb2.Level
    pinned: bool
    occurred_at: _timestamp_pb2.Timestamp
    recorded_at: _timestamp_pb2.Timestamp
    expires_at: _timestamp_pb2.Timestamp
    last_referenced: _timestamp_pb2.Timestamp
    conflicts_with: _containers.RepeatedScalarFieldContainer[str]
    etag: str
    session_id: str
    relevance: float
    tokens: int
    shortened: bool
    explanation: Explanation
    sightings: _containers.RepeatedCompositeFieldContainer[Sighting]
    versions: _containers.RepeatedCompositeFieldContainer[Version]
    replaced_by: str
    fades_at: _timestamp_pb2.Timestamp
    outdated_by: _containers.RepeatedScalarFieldContainer[str]
    same_as: _containers.RepeatedScalarFieldContainer[str]
    original_text: str
    original_erased: bool
    captured: bool
    evicts_at: _timestamp_pb2.Timestamp
    merged_at: _timestamp_pb2.Timestamp
    timeline: _containers.RepeatedCompositeFieldContainer[Event]
    secrets: _containers.RepeatedCompositeFieldContainer[StoredSecret]
    undo_token: bytes
    kind: _record_pb2.Kind
    section: Section
    rejected_by: str
    turn_ids: _containers.RepeatedScalarFieldContainer[str]
    probably_same_as: _containers.RepeatedScalarFieldContainer[str]
    timeline_omitted: int
    namespace: str
    def __init__(self, id: _Optional[str] = ..., text: _Optional[str] = ..., key: _Optional[str] = ..., source: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ..., metadata: _Optional[_Mapping[str, str]] = ..., level: _Optional[_Union[_record_pb2.Level, str]] = ..., pinned: bool = ..., occurred_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., recorded_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., expires_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., last_referenced: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., conflicts_with: _Optional[_Iterable[str]] = ..., etag: _Optional[str] = ..., session_id: _Optional[str] = ..., relevance: _Optional[float] = ..., tokens: _Optional[int] = ..., shortened: bool = ..., explanation: _Optional[_Union[Explanation, _Mapping]] = ..., sightings: _Optional[_Iterable[_Union[Sighting, _Mapping]]] = ..., versions: _Optional[_Iterable[_Union[Version, _Mapping]]] = ..., replaced_by: _Optional[str] = ..., fades_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., outdated_by: _Optional[_Iterable[str]] = ..., same_as: _Optional[_Iterable[str]] = ..., original_text: _Optional[str] = ..., original_erased: bool = ..., captured: bool = ..., evicts_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., merged_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., timeline: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., secrets: _Optional[_Iterable[_Union[StoredSecret, _Mapping]]] = ..., undo_token: _Optional[bytes] = ..., kind: _Optional[_Union[_record_pb2.Kind, str]] = ..., section: _Optional[_Union[Section, str]] = ..., rejected_by: _Optional[str] = ..., turn_ids: _Optional[_Iterable[str]] = ..., probably_same_as: _Optional[_Iterable[str]] = ..., timeline_omitted: _Optional[int] = ..., namespace: _Optional[str] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("kind", "id", "text", "source", "session_id", "occurred_at", "last_occurred_at", "count", "shortened")
    KIND_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_AT_FIELD_NUMBER: _ClassVar[int]
    LAST_OCCURRED_AT_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SHORTENED_FIELD_NUMBER: _ClassVar[int]
    kind: EventKind
    id: str
    text: str
    source: str
    session_id: str
    occurred_at: _timestamp_pb2.Timestamp
    last_occurred_at: _timestamp_pb2.Timestamp
    count: int
    shortened: bool
    def __init__(self, kind: _Optional[_Union[EventKind, str]] = ..., id: _Optional[str] = ..., text: _Optional[str] = ..., source: _Optional[str] = ..., session_id: _Optional[str] = ..., occurred_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., last_occurred_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., count: _Optional[int] = ..., shortened: bool = ...) -> None: ...

class StoredSecret(_message.Message):
    __slots__ = ("id", "kind", "place", "excerpt", "redacted")
    ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    EXCERPT_FIELD_NUMBER: _ClassVar[int]
    REDACTED_FIELD_NUMBER: _ClassVar[int]
    id: str
    kind: str
    place: str
    excerpt: str
    redacted: bool
    def __init__(self, id: _Optional[str] = ..., kind: _Optional[str] = ..., place: _Optional[str] = ..., excerpt: _Optional[str] = ..., redacted: bool = ...) -> None: ...

class Sighting(_message.Message):
    __slots__ = ("text", "source", "session_id", "occurred_at", "first_occurred_at", "count", "probable")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_AT_FIELD_NUMBER: _ClassVar[int]
    FIRST_OCCURRED_AT_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    PROBABLE_FIELD_NUMBER: _ClassVar[int]
    text: str
    source: str
    session_id: str
    occurred_at: _timestamp_pb2.Timestamp
    first_occurred_at: _timestamp_pb2.Timestamp
    count: int
    probable: bool
    def __init__(self, text: _Optional[str] = ..., source: _Optional[str] = ..., session_id: _Optional[str] = ..., occurred_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., first_occurred_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., count: _Optional[int] = ..., probable: bool = ...) -> None: ...

class Version(_message.Message):
    __slots__ = ("id", "text", "source", "occurred_at", "replaced_at")
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_AT_FIELD_NUMBER: _ClassVar[int]
    REPLACED_AT_FIELD_NUMBER: _ClassVar[int]
    id: str
    text: str
    source: str
    occurred_at: _timestamp_pb2.Timestamp
    replaced_at: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[str] = ..., text: _Optional[str] = ..., source: _Optional[str] = ..., occurred_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., replaced_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Explanation(_message.Message):
    __slots__ = ("score", "signals", "points", "lent_by")
    class SignalsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class PointsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    SCORE_FIELD_NUMBER: _ClassVar[int]
    SIGNALS_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    LENT_BY_FIELD_NUMBER: _ClassVar[int]
    score: float
    signals: _containers.ScalarMap[str, float]
    points: _containers.ScalarMap[str, float]
    lent_by: str
    def __init__(self, score: _Optional[float] = ..., signals: _Optional[_Mapping[str, float]] = ..., points: _Optional[_Mapping[str, float]] = ..., lent_by: _Optional[str] = ...) -> None: ...

class StoreRequest(_message.Message):
    __slots__ = ("namespace", "session_id", "entries", "request_id", "waited_seconds")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    WAITED_SECONDS_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    session_id: str
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    request_id: str
    waited_seconds: float
    def __init__(self, namespace: _Optional[str] = ..., session_id: _Optional[str] = ..., entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ..., request_id: _Optional[str] = ..., waited_seconds: _Optional[float] = ...) -> None: ...

class StoreResult(_message.Message):
    __slots__ = ("id", "outcome", "reason", "conflicts_with", "related", "queued", "live_id", "secrets", "redacted")
    ID_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    CONFLICTS_WITH_FIELD_NUMBER: _ClassVar[int]
    RELATED_FIELD_NUMBER: _ClassVar[int]
    QUEUED_FIELD_NUMBER: _ClassVar[int]
    LIVE_ID_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    REDACTED_FIELD_NUMBER: _ClassVar[int]
    id: str
    outcome: Outcome
    reason: str
    conflicts_with: _containers.RepeatedScalarFieldContainer[str]
    related: _containers.RepeatedCompositeFieldContainer[Related]
    queued: bool
    live_id: str
    secrets: _containers.RepeatedScalarFieldContainer[str]
    redacted: bool
    def __init__(self, id: _Optional[str] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., reason: _Optional[str] = ..., conflicts_with: _Optional[_Iterable[str]] = ..., related: _Optional[_Iterable[_Union[Related, _Mapping]]] = ..., queued: bool = ..., live_id: _Optional[str] = ..., secrets: _Optional[_Iterable[str]] = ..., redacted: bool = ...) -> None: ...

class Related(_message.Message):
    __slots__ = ("id", "key", "text", "similar_key", "is_later")
    ID_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SIMILAR_KEY_FIELD_NUMBER: _ClassVar[int]
    IS_LATER_FIELD_NUMBER: _ClassVar[int]
    id: str
    key: str
    text: str
    similar_key: bool
    is_later: bool
    def __init__(self, id: _Optional[str] = ..., key: _Optional[str] = ..., text: _Optional[str] = ..., similar_key: bool = ..., is_later: bool = ...) -> None: ...

class StoreResponse(_message.Message):
    __slots__ = ("stored", "merged", "total_memories", "results")
    STORED_FIELD_NUMBER: _ClassVar[int]
    MERGED_FIELD_NUMBER: _ClassVar[int]
    TOTAL_MEMORIES_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    stored: int
    merged: int
    total_memories: int
    results: _containers.RepeatedCompositeFieldContainer[StoreResult]
    def __init__(self, stored: _Optional[int] = ..., merged: _Optional[int] = ..., total_memories: _Optional[int] = ..., results: _Optional[_Iterable[_Union[StoreResult, _Mapping]]] = ...) -> None: ...

class ConversationMessage(_message.Message):
    __slots__ = ("role", "content", "name", "occurred_at", "original")
    ROLE_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_AT_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_FIELD_NUMBER: _ClassVar[int]
    role: str
    content: str
    name: str
    occurred_at: _timestamp_pb2.Timestamp
    original: str
    def __init__(self, role: _Optional[str] = ..., content: _Optional[str] = ..., name: _Optional[str] = ..., occurred_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., original: _Optional[str] = ...) -> None: ...

class RememberRequest(_message.Message):
    __slots__ = ("namespace", "session_id", "messages", "tags", "metadata", "occurred_at", "request_id", "waited_seconds")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_AT_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    WAITED_SECONDS_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    session_id: str
    messages: _containers.RepeatedCompositeFieldContainer[ConversationMessage]
    tags: _containers.RepeatedScalarFieldContainer[str]
    metadata: _containers.ScalarMap[str, str]
    occurred_at: _timestamp_pb2.Timestamp
    request_id: str
    waited_seconds: float
    def __init__(self, namespace: _Optional[str] = ..., session_id: _Optional[str] = ..., messages: _Optional[_Iterable[_Union[ConversationMessage, _Mapping]]] = ..., tags: _Optional[_Iterable[str]] = ..., metadata: _Optional[_Mapping[str, str]] = ..., occurred_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., request_id: _Optional[str] = ..., waited_seconds: _Optional[float] = ...) -> None: ...

class RememberResponse(_message.Message):
    __slots__ = ("stored", "merged", "skipped", "left_out", "total_memories", "ids", "secrets", "session_id", "statement_ids", "asked_to_forget", "forget_candidates")
    STORED_FIELD_NUMBER: _ClassVar[int]
    MERGED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    LEFT_OUT_FIELD_NUMBER: _ClassVar[int]
    TOTAL_MEMORIES_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    STATEMENT_IDS_FIELD_NUMBER: _ClassVar[int]
    ASKED_TO_FORGET_FIELD_NUMBER: _ClassVar[int]
    FORGET_CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    stored: int
    merged: int
    skipped: int
    left_out: int
    total_memories: int
    ids: _containers.RepeatedScalarFieldContainer[str]
    secrets: _containers.RepeatedScalarFieldContainer[str]
    session_id: str
    statement_ids: _containers.RepeatedScalarFieldContainer[str]
    asked_to_forget: bool
    forget_candidates: _containers.RepeatedCompositeFieldContainer[ForgetMatch]
    def __init__(self, stored: _Optional[int] = ..., merged: _Optional[int] = ..., skipped: _Optional[int] = ..., left_out: _Optional[int] = ..., total_memories: _Optional[int] = ..., ids: _Optional[_Iterable[str]] = ..., secrets: _Optional[_Iterable[str]] = ..., session_id: _Optional[str] = ..., statement_ids: _Optional[_Iterable[str]] = ..., asked_to_forget: bool = ..., forget_candidates: _Optional[_Iterable[_Union[ForgetMatch, _Mapping]]] = ...) -> None: ...

class RewindRequest(_message.Message):
    __slots__ = ("namespace", "session_id", "messages", "history", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    HISTORY_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    session_id: str
    messages: _containers.RepeatedCompositeFieldContainer[ConversationMessage]
    history: _containers.RepeatedCompositeFieldContainer[ConversationMessage]
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., session_id: _Optional[str] = ..., messages: _Optional[_Iterable[_Union[ConversationMessage, _Mapping]]] = ..., history: _Optional[_Iterable[_Union[ConversationMessage, _Mapping]]] = ..., request_id: _Optional[str] = ...) -> None: ...

class RewindResponse(_message.Message):
    __slots__ = ("rewound", "total_memories")
    REWOUND_FIELD_NUMBER: _ClassVar[int]
    TOTAL_MEMORIES_FIELD_NUMBER: _ClassVar[int]
    rewound: int
    total_memories: int
    def __init__(self, rewound: _Optional[int] = ..., total_memories: _Optional[int] = ...) -> None: ...

class RecallRequest(_message.Message):
    __slots__ = ("namespace", "query", "tags", "keys", "source", "session_id", "metadata", "after", "before", "max_tokens", "overhead_per_memory", "tokenizer", "recency_weight", "max_results", "min_relevance", "exclude_ids", "exclude_session_id", "as_of", "explain", "all_tags", "exclude_tags", "key_prefix", "pinned", "metadata_ranges", "captured", "min_results", "peek", "kinds", "mask_secrets", "also_read", "oldest_first")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class MetadataRangesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Range
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Range, _Mapping]] = ...) -> None: ...
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    MAX_TOKENS_FIELD_NUMBER: _ClassVar[int]
    OVERHEAD_PER_MEMORY_FIELD_NUMBER: _ClassVar[int]
    TOKENIZER_FIELD_NUMBER: _ClassVar[int]
    RECENCY_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    MAX_RESULTS_FIELD_NUMBER: _ClassVar[int]
    MIN_RELEVANCE_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_IDS_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    AS_OF_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    ALL_TAGS_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_TAGS_FIELD_NUMBER: _ClassVar[int]
    KEY_PREFIX_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    METADATA_RANGES_FIELD_NUMBER: _ClassVar[int]
    CAPTURED_FIELD_NUMBER: _ClassVar[int]
    MIN_RESULTS_FIELD_NUMBER: _ClassVar[int]
    PEEK_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    MASK_SECRETS_FIELD_NUMBER: _ClassVar[int]
    ALSO_READ_FIELD_NUMBER: _ClassVar[int]
    OLDEST_FIRST_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    query: str
    tags: _containers.RepeatedScalarFieldContainer[str]
    keys: _containers.RepeatedScalarFieldContainer[str]
    source: str
    session_id: str
    metadata: _containers.ScalarMap[str, str]
    after: _timestamp_pb2.Timestamp
    before: _timestamp_pb2.Timestamp
    max_tokens: int
    overhead_per_memory: int
    tokenizer: str
    recency_weight: float
    max_results: int
    min_relevance: float
    exclude_ids: _containers.RepeatedScalarFieldContainer[str]
    exclude_session_id: str
    as_of: _timestamp_pb2.Timestamp
    explain: bool
    all_tags: _containers.RepeatedScalarFieldContainer[str]
    exclude_tags: _containers.RepeatedScalarFieldContainer[str]
    key_prefix: str
    pinned: bool
    metadata_ranges: _containers.MessageMap[str, Range]
    captured: bool
    min_results: int
    peek: bool
    kinds: _containers.RepeatedScalarFieldContainer[_record_pb2.Kind]
    mask_secrets: bool
    also_read: _containers.RepeatedScalarFieldContainer[str]
    oldest_first: bool
    def __init__(self, namespace: _Optional[str] = ..., query: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ..., keys: _Optional[_Iterable[str]] = ..., source: _Optional[str] = ..., session_id: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ..., after: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., before: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., max_tokens: _Optional[int] = ..., overhead_per_memory: _Optional[int] = ..., tokenizer: _Optional[str] = ..., recency_weight: _Optional[float] = ..., max_results: _Optional[int] = ..., min_relevance: _Optional[float] = ..., exclude_ids: _Optional[_Iterable[str]] = ..., exclude_session_id: _Optional[str] = ..., as_of: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., explain: bool = ..., all_tags: _Optional[_Iterable[str]] = ..., exclude_tags: _Optional[_Iterable[str]] = ..., key_prefix: _Optional[str] = ..., pinned: bool = ..., metadata_ranges: _Optional[_Mapping[str, Range]] = ..., captured: bool = ..., min_results: _Optional[int] = ..., peek: bool = ..., kinds: _Optional[_Iterable[_Union[_record_pb2.Kind, str]]] = ..., mask_secrets: bool = ..., also_read: _Optional[_Iterable[str]] = ..., oldest_first: bool = ...) -> None: ...

class Range(_message.Message):
    __slots__ = ("gt", "gte", "lt", "lte")
    GT_FIELD_NUMBER: _ClassVar[int]
    GTE_FIELD_NUMBER: _ClassVar[int]
    LT_FIELD_NUMBER: _ClassVar[int]
    LTE_FIELD_NUMBER: _ClassVar[int]
    gt: str
    gte: str
    lt: str
    lte: str
    def __init__(self, gt: _Optional[str] = ..., gte: _Optional[str] = ..., lt: _Optional[str] = ..., lte: _Optional[str] = ...) -> None: ...

class RecallStats(_message.Message):
    __slots__ = ("candidates", "deduplicated", "returned", "token_count", "tokenizer", "did_not_fit", "note", "below_min_relevance", "denied_namespaces")
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    DEDUPLICATED_FIELD_NUMBER: _ClassVar[int]
    RETURNED_FIELD_NUMBER: _ClassVar[int]
    TOKEN_COUNT_FIELD_NUMBER: _ClassVar[int]
    TOKENIZER_FIELD_NUMBER: _ClassVar[int]
    DID_NOT_FIT_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    BELOW_MIN_RELEVANCE_FIELD_NUMBER: _ClassVar[int]
    DENIED_NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    candidates: int
    deduplicated: int
    returned: int
    token_count: int
    tokenizer: str
    did_not_fit: int
    note: str
    below_min_relevance: int
    denied_namespaces: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, candidates: _Optional[int] = ..., deduplicated: _Optional[int] = ..., returned: _Optional[int] = ..., token_count: _Optional[int] = ..., tokenizer: _Optional[str] = ..., did_not_fit: _Optional[int] = ..., note: _Optional[str] = ..., below_min_relevance: _Optional[int] = ..., denied_namespaces: _Optional[_Iterable[str]] = ...) -> None: ...

class RecallResponse(_message.Message):
    __slots__ = ("memories", "stats")
    MEMORIES_FIELD_NUMBER: _ClassVar[int]
    STATS_FIELD_NUMBER: _ClassVar[int]
    memories: _containers.RepeatedCompositeFieldContainer[Memory]
    stats: RecallStats
    def __init__(self, memories: _Optional[_Iterable[_Union[Memory, _Mapping]]] = ..., stats: _Optional[_Union[RecallStats, _Mapping]] = ...) -> None: ...

class BriefRequest(_message.Message):
    __slots__ = ("namespace", "tags", "keys", "source", "session_id", "metadata", "after", "before", "all_tags", "exclude_tags", "key_prefix", "pinned", "metadata_ranges", "captured", "exclude_ids", "exclude_session_id", "as_of", "max_tokens", "overhead_per_memory", "tokenizer", "max_results", "kinds", "also_read")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class MetadataRangesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Range
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Range, _Mapping]] = ...) -> None: ...
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    ALL_TAGS_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_TAGS_FIELD_NUMBER: _ClassVar[int]
    KEY_PREFIX_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    METADATA_RANGES_FIELD_NUMBER: _ClassVar[int]
    CAPTURED_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_IDS_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    AS_OF_FIELD_NUMBER: _ClassVar[int]
    MAX_TOKENS_FIELD_NUMBER: _ClassVar[int]
    OVERHEAD_PER_MEMORY_FIELD_NUMBER: _ClassVar[int]
    TOKENIZER_FIELD_NUMBER: _ClassVar[int]
    MAX_RESULTS_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    ALSO_READ_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    tags: _containers.RepeatedScalarFieldContainer[str]
    keys: _containers.RepeatedScalarFieldContainer[str]
    source: str
    session_id: str
    metadata: _containers.ScalarMap[str, str]
    after: _timestamp_pb2.Timestamp
    before: _timestamp_pb2.Timestamp
    all_tags: _containers.RepeatedScalarFieldContainer[str]
    exclude_tags: _containers.RepeatedScalarFieldContainer[str]
    key_prefix: str
    pinned: bool
    metadata_ranges: _containers.MessageMap[str, Range]
    captured: bool
    exclude_ids: _containers.RepeatedScalarFieldContainer[str]
    exclude_session_id: str
    as_of: _timestamp_pb2.Timestamp
    max_tokens: int
    overhead_per_memory: int
    tokenizer: str
    max_results: int
    kinds: _containers.RepeatedScalarFieldContainer[_record_pb2.Kind]
    also_read: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, namespace: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ..., keys: _Optional[_Iterable[str]] = ..., source: _Optional[str] = ..., session_id: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ..., after: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., before: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., all_tags: _Optional[_Iterable[str]] = ..., exclude_tags: _Optional[_Iterable[str]] = ..., key_prefix: _Optional[str] = ..., pinned: bool = ..., metadata_ranges: _Optional[_Mapping[str, Range]] = ..., captured: bool = ..., exclude_ids: _Optional[_Iterable[str]] = ..., exclude_session_id: _Optional[str] = ..., as_of: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., max_tokens: _Optional[int] = ..., overhead_per_memory: _Optional[int] = ..., tokenizer: _Optional[str] = ..., max_results: _Optional[int] = ..., kinds: _Optional[_Iterable[_Union[_record_pb2.Kind, str]]] = ..., also_read: _Optional[_Iterable[str]] = ...) -> None: ...

class BriefResponse(_message.Message):
    __slots__ = ("memories", "stats")
    MEMORIES_FIELD_NUMBER: _ClassVar[int]
    STATS_FIELD_NUMBER: _ClassVar[int]
    memories: _containers.RepeatedCompositeFieldContainer[Memory]
    stats: RecallStats
    def __init__(self, memories: _Optional[_Iterable[_Union[Memory, _Mapping]]] = ..., stats: _Optional[_Union[RecallStats, _Mapping]] = ...) -> None: ...

class ForgetRequest(_message.Message):
    __slots__ = ("namespace", "ids", "tags", "keys", "source", "session_id", "metadata", "older_than", "all", "dry_run", "request_id", "etag", "all_tags", "exclude_tags", "key_prefix", "pinned", "metadata_ranges", "captured", "namespace_prefix", "kinds", "query", "only_secrets")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class MetadataRangesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Range
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Range, _Mapping]] = ...) -> None: ...
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    OLDER_THAN_FIELD_NUMBER: _ClassVar[int]
    ALL_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    ALL_TAGS_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_TAGS_FIELD_NUMBER: _ClassVar[int]
    KEY_PREFIX_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    METADATA_RANGES_FIELD_NUMBER: _ClassVar[int]
    CAPTURED_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_PREFIX_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    ONLY_SECRETS_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    tags: _containers.RepeatedScalarFieldContainer[str]
    keys: _containers.RepeatedScalarFieldContainer[str]
    source: str
    session_id: str
    metadata: _containers.ScalarMap[str, str]
    older_than: _timestamp_pb2.Timestamp
    all: bool
    dry_run: bool
    request_id: str
    etag: str
    all_tags: _containers.RepeatedScalarFieldContainer[str]
    exclude_tags: _containers.RepeatedScalarFieldContainer[str]
    key_prefix: str
    pinned: bool
    metadata_ranges: _containers.MessageMap[str, Range]
    captured: bool
    namespace_prefix: str
    kinds: _containers.RepeatedScalarFieldContainer[_record_pb2.Kind]
    query: str
    only_secrets: bool
    def __init__(self, namespace: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ..., tags: _Optional[_Iterable[str]] = ..., keys: _Optional[_Iterable[str]] = ..., source: _Optional[str] = ..., session_id: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ..., older_than: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., all: bool = ..., dry_run: bool = ..., request_id: _Optional[str] = ..., etag: _Optional[str] = ..., all_tags: _Optional[_Iterable[str]] = ..., exclude_tags: _Optional[_Iterable[str]] = ..., key_prefix: _Optional[str] = ..., pinned: bool = ..., metadata_ranges: _Optional[_Mapping[str, Range]] = ..., captured: bool = ..., namespace_prefix: _Optional[str] = ..., kinds: _Optional[_Iterable[_Union[_record_pb2.Kind, str]]] = ..., query: _Optional[str] = ..., only_secrets: bool = ...) -> None: ...

class ForgetMatch(_message.Message):
    __slots__ = ("id", "text")
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    id: str
    text: str
    def __init__(self, id: _Optional[str] = ..., text: _Optional[str] = ...) -> None: ...

class ForgetResponse(_message.Message):
    __slots__ = ("removed", "total_memories", "trimmed", "removed_from_history", "removed_sessions", "note", "namespaces", "namespace_count", "matches", "erased_texts", "erased_texts_omitted")
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    TOTAL_MEMORIES_FIELD_NUMBER: _ClassVar[int]
    TRIMMED_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FROM_HISTORY_FIELD_NUMBER: _ClassVar[int]
    REMOVED_SESSIONS_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_COUNT_FIELD_NUMBER: _ClassVar[int]
    MATCHES_FIELD_NUMBER: _ClassVar[int]
    ERASED_TEXTS_FIELD_NUMBER: _ClassVar[int]
    ERASED_TEXTS_OMITTED_FIELD_NUMBER: _ClassVar[int]
    removed: int
    total_memories: int
    trimmed: int
    removed_from_history: int
    removed_sessions: int
    note: str
    namespaces: _containers.RepeatedScalarFieldContainer[str]
    namespace_count: int
    matches: _containers.RepeatedCompositeFieldContainer[ForgetMatch]
    erased_texts: _containers.RepeatedScalarFieldContainer[str]
    erased_texts_omitted: int
    def __init__(self, removed: _Optional[int] = ..., total_memories: _Optional[int] = ..., trimmed: _Optional[int] = ..., removed_from_history: _Optional[int] = ..., removed_sessions: _Optional[int] = ..., note: _Optional[str] = ..., namespaces: _Optional[_Iterable[str]] = ..., namespace_count: _Optional[int] = ..., matches: _Optional[_Iterable[_Union[ForgetMatch, _Mapping]]] = ..., erased_texts: _Optional[_Iterable[str]] = ..., erased_texts_omitted: _Optional[int] = ...) -> None: ...

class StatsRequest(_message.Message):
    __slots__ = ("namespace",)
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    def __init__(self, namespace: _Optional[str] = ...) -> None: ...

class StatsResponse(_message.Message):
    __slots__ = ("total_memories", "by_level", "by_source", "by_tag", "total_tokens", "total_bytes", "writes_folded", "index_kind", "revision", "embedder", "entailment", "review_queue", "open_conflicts", "unreadable_share", "embedder_advice")
    class ByLevelEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class BySourceEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class ByTagEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    TOTAL_MEMORIES_FIELD_NUMBER: _ClassVar[int]
    BY_LEVEL_FIELD_NUMBER: _ClassVar[int]
    BY_SOURCE_FIELD_NUMBER: _ClassVar[int]
    BY_TAG_FIELD_NUMBER: _ClassVar[int]
    TOTAL_TOKENS_FIELD_NUMBER: _ClassVar[int]
    TOTAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    WRITES_FOLDED_FIELD_NUMBER: _ClassVar[int]
    INDEX_KIND_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    EMBEDDER_FIELD_NUMBER: _ClassVar[int]
    ENTAILMENT_FIELD_NUMBER: _ClassVar[int]
    REVIEW_QUEUE_FIELD_NUMBER: _ClassVar[int]
    OPEN_CONFLICTS_FIELD_NUMBER: _ClassVar[int]
    UNREADABLE_SHARE_FIELD_NUMBER: _ClassVar[int]
    EMBEDDER_ADVICE_FIELD_NUMBER: _ClassVar[int]
    total_memories: int
    by_level: _containers.ScalarMap[str, int]
    by_source: _containers.ScalarMap[str, int]
    by_tag: _containers.ScalarMap[str, int]
    total_tokens: int
    total_bytes: int
    writes_folded: int
    index_kind: str
    revision: int
    embedder: str
    entailment: str
    review_queue: int
    open_conflicts: int
    unreadable_share: float
    embedder_advice: str
    def __init__(self, total_memories: _Optional[int] = ..., by_level: _Optional[_Mapping[str, int]] = ..., by_source: _Optional[_Mapping[str, int]] = ..., by_tag: _Optional[_Mapping[str, int]] = ..., total_tokens: _Optional[int] = ..., total_bytes: _Optional[int] = ..., writes_folded: _Optional[int] = ..., index_kind: _Optional[str] = ..., revision: _Optional[int] = ..., embedder: _Optional[str] = ..., entailment: _Optional[str] = ..., review_queue: _Optional[int] = ..., open_conflicts: _Optional[int] = ..., unreadable_share: _Optional[float] = ..., embedder_advice: _Optional[str] = ...) -> None: ...

class GetRequest(_message.Message):
    __slots__ = ("namespace", "id", "key", "timeline", "mask_all_secrets")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    TIMELINE_FIELD_NUMBER: _ClassVar[int]
    MASK_ALL_SECRETS_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    id: str
    key: str
    timeline: bool
    mask_all_secrets: bool
    def __init__(self, namespace: _Optional[str] = ..., id: _Optional[str] = ..., key: _Optional[str] = ..., timeline: bool = ..., mask_all_secrets: bool = ...) -> None: ...

class GetResponse(_message.Message):
    __slots__ = ("memory",)
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    memory: Memory
    def __init__(self, memory: _Optional[_Union[Memory, _Mapping]] = ...) -> None: ...

class ListRequest(_message.Message):
    __slots__ = ("namespace", "tags", "keys", "source", "session_id", "metadata", "after", "before", "level", "page_size", "page_token", "newest_first", "conflicting", "all_tags", "exclude_tags", "key_prefix", "pinned", "metadata_ranges", "captured", "keyed", "words", "latest_first", "merged_after", "evicted_before", "with_secrets", "kinds", "probable_merge")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class MetadataRangesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Range
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Range, _Mapping]] = ...) -> None: ...
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    NEWEST_FIRST_FIELD_NUMBER: _ClassVar[int]
    CONFLICTING_FIELD_NUMBER: _ClassVar[int]
    ALL_TAGS_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_TAGS_FIELD_NUMBER: _ClassVar[int]
    KEY_PREFIX_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    METADATA_RANGES_FIELD_NUMBER: _ClassVar[int]
    CAPTURED_FIELD_NUMBER: _ClassVar[int]
    KEYED_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    LATEST_FIRST_FIELD_NUMBER: _ClassVar[int]
    MERGED_AFTER_FIELD_NUMBER: _ClassVar[int]
    EVICTED_BEFORE_FIELD_NUMBER: _ClassVar[int]
    WITH_SECRETS_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    PROBABLE_MERGE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    tags: _containers.RepeatedScalarFieldContainer[str]
    keys: _containers.RepeatedScalarFieldContainer[str]
    source: str
    session_id: str
    metadata: _containers.ScalarMap[str, str]
    after: _timestamp_pb2.Timestamp
    before: _timestamp_pb2.Timestamp
    level: _record_pb2.Level
    page_size: int
    page_token: str
    newest_first: bool
    conflicting: bool
    all_tags: _containers.RepeatedScalarFieldContainer[str]
    exclude_tags: _containers.RepeatedScalarFieldContainer[str]
    key_prefix: str
    pinned: bool
    metadata_ranges: _containers.MessageMap[str, Range]
    captured: bool
    keyed: bool
    words: str
    latest_first: bool
    merged_after: _timestamp_pb2.Timestamp
    evicted_before: _timestamp_pb2.Timestamp
    with_secrets: bool
    kinds: _containers.RepeatedScalarFieldContainer[_record_pb2.Kind]
    probable_merge: bool
    def __init__(self, namespace: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ..., keys: _Optional[_Iterable[str]] = ..., source: _Optional[str] = ..., session_id: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ..., after: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., before: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., level: _Optional[_Union[_record_pb2.Level, str]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., newest_first: bool = ..., conflicting: bool = ..., all_tags: _Optional[_Iterable[str]] = ..., exclude_tags: _Optional[_Iterable[str]] = ..., key_prefix: _Optional[str] = ..., pinned: bool = ..., metadata_ranges: _Optional[_Mapping[str, Range]] = ..., captured: bool = ..., keyed: bool = ..., words: _Optional[str] = ..., latest_first: bool = ..., merged_after: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., evicted_before: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., with_secrets: bool = ..., kinds: _Optional[_Iterable[_Union[_record_pb2.Kind, str]]] = ..., probable_merge: bool = ...) -> None: ...

class ListResponse(_message.Message):
    __slots__ = ("memories", "next_page_token")
    MEMORIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    memories: _containers.RepeatedCompositeFieldContainer[Memory]
    next_page_token: str
    def __init__(self, memories: _Optional[_Iterable[_Union[Memory, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class WatchRequest(_message.Message):
    __slots__ = ("namespace", "start_revision", "resume_token", "change_types", "tags", "keys", "source", "session_id", "metadata", "after", "before", "all_tags", "exclude_tags", "key_prefix", "pinned", "metadata_ranges", "captured", "kinds")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class MetadataRangesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Range
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Range, _Mapping]] = ...) -> None: ...
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    START_REVISION_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    CHANGE_TYPES_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    ALL_TAGS_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_TAGS_FIELD_NUMBER: _ClassVar[int]
    KEY_PREFIX_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    METADATA_RANGES_FIELD_NUMBER: _ClassVar[int]
    CAPTURED_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    start_revision: int
    resume_token: str
    change_types: _containers.RepeatedScalarFieldContainer[_record_pb2.ChangeType]
    tags: _containers.RepeatedScalarFieldContainer[str]
    keys: _containers.RepeatedScalarFieldContainer[str]
    source: str
    session_id: str
    metadata: _containers.ScalarMap[str, str]
    after: _timestamp_pb2.Timestamp
    before: _timestamp_pb2.Timestamp
    all_tags: _containers.RepeatedScalarFieldContainer[str]
    exclude_tags: _containers.RepeatedScalarFieldContainer[str]
    key_prefix: str
    pinned: bool
    metadata_ranges: _containers.MessageMap[str, Range]
    captured: bool
    kinds: _containers.RepeatedScalarFieldContainer[_record_pb2.Kind]
    def __init__(self, namespace: _Optional[str] = ..., start_revision: _Optional[int] = ..., resume_token: _Optional[str] = ..., change_types: _Optional[_Iterable[_Union[_record_pb2.ChangeType, str]]] = ..., tags: _Optional[_Iterable[str]] = ..., keys: _Optional[_Iterable[str]] = ..., source: _Optional[str] = ..., session_id: _Optional[str] = ..., metadata: _Optional[_Mapping[str, str]] = ..., after: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., before: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., all_tags: _Optional[_Iterable[str]] = ..., exclude_tags: _Optional[_Iterable[str]] = ..., key_prefix: _Optional[str] = ..., pinned: bool = ..., metadata_ranges: _Optional[_Mapping[str, Range]] = ..., captured: bool = ..., kinds: _Optional[_Iterable[_Union[_record_pb2.Kind, str]]] = ...) -> None: ...

class WatchEvent(_message.Message):
    __slots__ = ("type", "id", "memory", "revision", "changed_at", "resume_token")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    CHANGED_AT_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    type: _record_pb2.ChangeType
    id: str
    memory: Memory
    revision: int
    changed_at: _timestamp_pb2.Timestamp
    resume_token: str
    def __init__(self, type: _Optional[_Union[_record_pb2.ChangeType, str]] = ..., id: _Optional[str] = ..., memory: _Optional[_Union[Memory, _Mapping]] = ..., revision: _Optional[int] = ..., changed_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., resume_token: _Optional[str] = ...) -> None: ...

class WatchResponse(_message.Message):
    __slots__ = ("events", "revision", "resume_token")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    RESUME_TOKEN_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[WatchEvent]
    revision: int
    resume_token: str
    def __init__(self, events: _Optional[_Iterable[_Union[WatchEvent, _Mapping]]] = ..., revision: _Optional[int] = ..., resume_token: _Optional[str] = ...) -> None: ...

class ListNamespacesRequest(_message.Message):
    __slots__ = ("namespace", "page_size", "page_token")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    page_size: int
    page_token: str
    def __init__(self, namespace: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListNamespacesResponse(_message.Message):
    __slots__ = ("namespaces", "next_page_token")
    NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    namespaces: _containers.RepeatedScalarFieldContainer[str]
    next_page_token: str
    def __init__(self, namespaces: _Optional[_Iterable[str]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class UpdateRequest(_message.Message):
    __slots__ = ("namespace", "id", "text", "tags", "metadata", "pinned", "expires_at", "key", "supersedes", "update_mask", "etag", "request_id", "source", "occurred_at", "both_true", "reinstates", "confirms_merge", "undoable", "kind", "keep_secrets")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    SUPERSEDES_FIELD_NUMBER: _ClassVar[int]
    UPDATE_MASK_FIELD_NUMBER: _ClassVar[int]
    ETAG_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_AT_FIELD_NUMBER: _ClassVar[int]
    BOTH_TRUE_FIELD_NUMBER: _ClassVar[int]
    REINSTATES_FIELD_NUMBER: _ClassVar[int]
    CONFIRMS_MERGE_FIELD_NUMBER: _ClassVar[int]
    UNDOABLE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    KEEP_SECRETS_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    id: str
    text: str
    tags: _containers.RepeatedScalarFieldContainer[str]
    metadata: _containers.ScalarMap[str, str]
    pinned: bool
    expires_at: _timestamp_pb2.Timestamp
    key: str
    supersedes: _containers.RepeatedScalarFieldContainer[str]
    update_mask: _field_mask_pb2.FieldMask
    etag: str
    request_id: str
    source: str
    occurred_at: _timestamp_pb2.Timestamp
    both_true: _containers.RepeatedScalarFieldContainer[str]
    reinstates: _containers.RepeatedScalarFieldContainer[str]
    confirms_merge: bool
    undoable: bool
    kind: _record_pb2.Kind
    keep_secrets: bool
    def __init__(self, namespace: _Optional[str] = ..., id: _Optional[str] = ..., text: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ..., metadata: _Optional[_Mapping[str, str]] = ..., pinned: bool = ..., expires_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., key: _Optional[str] = ..., supersedes: _Optional[_Iterable[str]] = ..., update_mask: _Optional[_Union[_field_mask_pb2.FieldMask, _Mapping]] = ..., etag: _Optional[str] = ..., request_id: _Optional[str] = ..., source: _Optional[str] = ..., occurred_at: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., both_true: _Optional[_Iterable[str]] = ..., reinstates: _Optional[_Iterable[str]] = ..., confirms_merge: bool = ..., undoable: bool = ..., kind: _Optional[_Union[_record_pb2.Kind, str]] = ..., keep_secrets: bool = ...) -> None: ...

class UpdateResponse(_message.Message):
    __slots__ = ("memory", "secrets")
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    memory: Memory
    secrets: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, memory: _Optional[_Union[Memory, _Mapping]] = ..., secrets: _Optional[_Iterable[str]] = ...) -> None: ...

class SplitRequest(_message.Message):
    __slots__ = ("namespace", "id", "text", "request_id", "linked_id", "undoable", "kind")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    LINKED_ID_FIELD_NUMBER: _ClassVar[int]
    UNDOABLE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    id: str
    text: str
    request_id: str
    linked_id: str
    undoable: bool
    kind: _record_pb2.Kind
    def __init__(self, namespace: _Optional[str] = ..., id: _Optional[str] = ..., text: _Optional[str] = ..., request_id: _Optional[str] = ..., linked_id: _Optional[str] = ..., undoable: bool = ..., kind: _Optional[_Union[_record_pb2.Kind, str]] = ...) -> None: ...

class SplitResponse(_message.Message):
    __slots__ = ("memory", "split")
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    memory: Memory
    split: Memory
    def __init__(self, memory: _Optional[_Union[Memory, _Mapping]] = ..., split: _Optional[_Union[Memory, _Mapping]] = ...) -> None: ...

class UndoRequest(_message.Message):
    __slots__ = ("namespace", "undo_token", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    UNDO_TOKEN_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    undo_token: bytes
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., undo_token: _Optional[bytes] = ..., request_id: _Optional[str] = ...) -> None: ...

class UndoResponse(_message.Message):
    __slots__ = ("ids",)
    IDS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, ids: _Optional[_Iterable[str]] = ...) -> None: ...

class ConsolidateRequest(_message.Message):
    __slots__ = ("namespace",)
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    def __init__(self, namespace: _Optional[str] = ...) -> None: ...

class ConsolidateResponse(_message.Message):
    __slots__ = ("reviewed", "remaining", "same_links", "conflict_links", "statements")
    REVIEWED_FIELD_NUMBER: _ClassVar[int]
    REMAINING_FIELD_NUMBER: _ClassVar[int]
    SAME_LINKS_FIELD_NUMBER: _ClassVar[int]
    CONFLICT_LINKS_FIELD_NUMBER: _ClassVar[int]
    STATEMENTS_FIELD_NUMBER: _ClassVar[int]
    reviewed: int
    remaining: int
    same_links: int
    conflict_links: int
    statements: int
    def __init__(self, reviewed: _Optional[int] = ..., remaining: _Optional[int] = ..., same_links: _Optional[int] = ..., conflict_links: _Optional[int] = ..., statements: _Optional[int] = ...) -> None: ...

class DecayRequest(_message.Message):
    __slots__ = ("namespace", "dry_run", "now", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    NOW_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    dry_run: bool
    now: _timestamp_pb2.Timestamp
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., dry_run: bool = ..., now: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class Fade(_message.Message):
    __slots__ = ("id", "level", "before", "after")
    ID_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    id: str
    level: _record_pb2.Level
    before: str
    after: str
    def __init__(self, id: _Optional[str] = ..., level: _Optional[_Union[_record_pb2.Level, str]] = ..., before: _Optional[str] = ..., after: _Optional[str] = ...) -> None: ...

class DecayResponse(_message.Message):
    __slots__ = ("summarized", "reduced_to_keywords", "evicted", "tokens_before", "tokens_after", "purged", "preview", "postponed")
    SUMMARIZED_FIELD_NUMBER: _ClassVar[int]
    REDUCED_TO_KEYWORDS_FIELD_NUMBER: _ClassVar[int]
    EVICTED_FIELD_NUMBER: _ClassVar[int]
    TOKENS_BEFORE_FIELD_NUMBER: _ClassVar[int]
    TOKENS_AFTER_FIELD_NUMBER: _ClassVar[int]
    PURGED_FIELD_NUMBER: _ClassVar[int]
    PREVIEW_FIELD_NUMBER: _ClassVar[int]
    POSTPONED_FIELD_NUMBER: _ClassVar[int]
    summarized: int
    reduced_to_keywords: int
    evicted: int
    tokens_before: int
    tokens_after: int
    purged: int
    preview: _containers.RepeatedCompositeFieldContainer[Fade]
    postponed: int
    def __init__(self, summarized: _Optional[int] = ..., reduced_to_keywords: _Optional[int] = ..., evicted: _Optional[int] = ..., tokens_before: _Optional[int] = ..., tokens_after: _Optional[int] = ..., purged: _Optional[int] = ..., preview: _Optional[_Iterable[_Union[Fade, _Mapping]]] = ..., postponed: _Optional[int] = ...) -> None: ...

class GetPolicyRequest(_message.Message):
    __slots__ = ("namespace",)
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    def __init__(self, namespace: _Optional[str] = ...) -> None: ...

class GetPolicyResponse(_message.Message):
    __slots__ = ("effective", "store", "override")
    EFFECTIVE_FIELD_NUMBER: _ClassVar[int]
    STORE_FIELD_NUMBER: _ClassVar[int]
    OVERRIDE_FIELD_NUMBER: _ClassVar[int]
    effective: _record_pb2.DecayPolicy
    store: _record_pb2.DecayPolicy
    override: _record_pb2.DecayPolicy
    def __init__(self, effective: _Optional[_Union[_record_pb2.DecayPolicy, _Mapping]] = ..., store: _Optional[_Union[_record_pb2.DecayPolicy, _Mapping]] = ..., override: _Optional[_Union[_record_pb2.DecayPolicy, _Mapping]] = ...) -> None: ...

class SetPolicyRequest(_message.Message):
    __slots__ = ("namespace", "all_namespaces", "policy", "unset", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ALL_NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    UNSET_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    all_namespaces: bool
    policy: _record_pb2.DecayPolicy
    unset: _containers.RepeatedScalarFieldContainer[str]
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., all_namespaces: bool = ..., policy: _Optional[_Union[_record_pb2.DecayPolicy, _Mapping]] = ..., unset: _Optional[_Iterable[str]] = ..., request_id: _Optional[str] = ...) -> None: ...

class SetPolicyResponse(_message.Message):
    __slots__ = ("effective",)
    EFFECTIVE_FIELD_NUMBER: _ClassVar[int]
    effective: _record_pb2.DecayPolicy
    def __init__(self, effective: _Optional[_Union[_record_pb2.DecayPolicy, _Mapping]] = ...) -> None: ...

class CompactRequest(_message.Message):
    __slots__ = ("namespace",)
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    def __init__(self, namespace: _Optional[str] = ...) -> None: ...

class CompactResponse(_message.Message):
    __slots__ = ("bytes_before", "bytes_after")
    BYTES_BEFORE_FIELD_NUMBER: _ClassVar[int]
    BYTES_AFTER_FIELD_NUMBER: _ClassVar[int]
    bytes_before: int
    bytes_after: int
    def __init__(self, bytes_before: _Optional[int] = ..., bytes_after: _Optional[int] = ...) -> None: ...

class ExportRequest(_message.Message):
    __slots__ = ("namespace", "all_namespaces")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ALL_NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    all_namespaces: bool
    def __init__(self, namespace: _Optional[str] = ..., all_namespaces: bool = ...) -> None: ...

class ExportResponse(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_record_pb2.Item]
    def __init__(self, items: _Optional[_Iterable[_Union[_record_pb2.Item, _Mapping]]] = ...) -> None: ...

class ImportRequest(_message.Message):
    __slots__ = ("namespace", "all_namespaces", "items", "request_id")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ALL_NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    all_namespaces: bool
    items: _containers.RepeatedCompositeFieldContainer[_record_pb2.Item]
    request_id: str
    def __init__(self, namespace: _Optional[str] = ..., all_namespaces: bool = ..., items: _Optional[_Iterable[_Union[_record_pb2.Item, _Mapping]]] = ..., request_id: _Optional[str] = ...) -> None: ...

class ImportResponse(_message.Message):
    __slots__ = ("imported", "skipped")
    IMPORTED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    imported: int
    skipped: int
    def __init__(self, imported: _Optional[int] = ..., skipped: _Optional[int] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("api_key", "store")
    API_KEY_FIELD_NUMBER: _ClassVar[int]
    STORE_FIELD_NUMBER: _ClassVar[int]
    api_key: _api_key_pb2.ApiKey
    store: str
    def __init__(self, api_key: _Optional[_Union[_api_key_pb2.ApiKey, _Mapping]] = ..., store: _Optional[str] = ...) -> None: ...
