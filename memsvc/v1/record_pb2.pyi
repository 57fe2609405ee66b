from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Level(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LEVEL_UNSPECIFIED: _ClassVar[Level]
    LEVEL_FULL: _ClassVar[Level]
    LEVEL_SUMMARY: _ClassVar[Level]
    LEVEL_KEYWORDS: _ClassVar[Level]

class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    KIND_UNSPECIFIED: _ClassVar[Kind]
    KIND_RULE: _ClassVar[Kind]
    KIND_FACT: _ClassVar[Kind]
    KIND_USER: _ClassVar[Kind]
    KIND_FIX: _ClassVar[Kind]
    KIND_NONE: _ClassVar[Kind]

class ChangeType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CHANGE_TYPE_UNSPECIFIED: _ClassVar[ChangeType]
    CHANGE_TYPE_STORED: _ClassVar[ChangeType]
    CHANGE_TYPE_MERGED: _ClassVar[ChangeType]
    CHANGE_TYPE_UPDATED: _ClassVar[ChangeType]
    CHANGE_TYPE_REPLACED: _ClassVar[ChangeType]
    CHANGE_TYPE_LINKED: _ClassVar[ChangeType]
    CHANGE_TYPE_FADED: _ClassVar[ChangeType]
    CHANGE_TYPE_TRIMMED: _ClassVar[ChangeType]
    CHANGE_TYPE_FORGOTTEN: _ClassVar[ChangeType]
    CHANGE_TYPE_CLEARED: _ClassVar[ChangeType]
LEVEL_UNSPECIFIED: Level
LEVEL_FULL: Level
LEVEL_SUMMARY: Level
LEVEL_KEYWORDS: Level
KIND_UNSPECIFIED: Kind
KIND_RULE: Kind
KIND_FACT: Kind
KIND_USER: Kind
KIND_FIX: Kind
KIND_NONE: Kind
CHANGE_TYPE_UNSPECIFIED: ChangeType
CHANGE_TYPE_STORED: ChangeType
CHANGE_TYPE_MERGED: ChangeType
CHANGE_TYPE_UPDATED: ChangeType
CHANGE_TYPE_REPLACED: ChangeType
CHANGE_TYPE_LINKED: ChangeType
CHANGE_TYPE_FADED: ChangeType
CHANGE_TYPE_TRIMMED: ChangeType
CHANGE_TYPE_FORGOTTEN: ChangeType
CHANGE_TYPE_CLEARED: ChangeType

class Record(_message.Message):
    __slots__ = ("id", "wordings", "key", "tags", "metadata", "level", "pinned", "recorded_us", "expires_us", "referenced_us", "uses", "faded_us", "conflicts_with", "replaced_by", "replaced_us", "history", "edits", "changes", "session_id", "covered_by", "covers", "distinct_from", "keep_separate", "reviewed", "question_id", "answer_ids", "window_starts", "merged_us", "probably_covers", "kind", "confidence", "statement_ids", "rejected_by", "may_fade", "format", "relabelled", "restatements")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    WORDINGS_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    RECORDED_US_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_US_FIELD_NUMBER: _ClassVar[int]
    REFERENCED_US_FIELD_NUMBER: _ClassVar[int]
    USES_FIELD_NUMBER: _ClassVar[int]
    FADED_US_FIELD_NUMBER: _ClassVar[int]
    CONFLICTS_WITH_FIELD_NUMBER: _ClassVar[int]
    REPLACED_BY_FIELD_NUMBER: _ClassVar[int]
    REPLACED_US_FIELD_NUMBER: _ClassVar[int]
    HISTORY_FIELD_NUMBER: _ClassVar[int]
    EDITS_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    COVERED_BY_FIELD_NUMBER: _ClassVar[int]
    COVERS_FIELD_NUMBER: _ClassVar[int]
    DISTINCT_FROM_FIELD_NUMBER: _ClassVar[int]
    KEEP_SEPARATE_FIELD_NUMBER: _ClassVar[int]
    REVIEWED_FIELD_NUMBER: _ClassVar[int]
    QUESTION_ID_FIELD_NUMBER: _ClassVar[int]
    ANSWER_IDS_FIELD_NUMBER: _ClassVar[int]
    WINDOW_STARTS_FIELD_NUMBER: _ClassVar[int]
    MERGED_US_FIELD_NUMBER: _ClassVar[int]
    PROBABLY_COVERS_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    STATEMENT_IDS_FIELD_NUMBER: _ClassVar[int]
    REJECTED_BY_FIELD_NUMBER: _ClassVar[int]
    MAY_FADE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    RELABELLED_FIELD_NUMBER: _ClassVar[int]
    RESTATEMENTS_FIELD_NUMBER: _ClassVar[int]
    id: str
    wordings: _containers.RepeatedCompositeFieldContainer[Wording]
    key: str
    tags: _containers.RepeatedScalarFieldContainer[str]
    metadata: _containers.ScalarMap[str, str]
    level: Level
    pinned: bool
    recorded_us: int
    expires_us: int
    referenced_us: int
    uses: int
    faded_us: int
    conflicts_with: _containers.RepeatedScalarFieldContainer[str]
    replaced_by: str
    replaced_us: int
    history: _containers.RepeatedScalarFieldContainer[str]
    edits: _containers.RepeatedCompositeFieldContainer[Edit]
    changes: int
    session_id: str
    covered_by: _containers.RepeatedScalarFieldContainer[str]
    covers: _containers.RepeatedScalarFieldContainer[str]
    distinct_from: _containers.RepeatedScalarFieldContainer[str]
    keep_separate: bool
    reviewed: bool
    question_id: str
    answer_ids: _containers.RepeatedScalarFieldContainer[str]
    window_starts: _containers.RepeatedScalarFieldContainer[int]
    merged_us: int
    probably_covers: _containers.RepeatedScalarFieldContainer[str]
    kind: Kind
    confidence: int
    statement_ids: _containers.RepeatedScalarFieldContainer[str]
    rejected_by: str
    may_fade: bool
    format: int
    relabelled: bool
    restatements: int
    def __init__(self, id: _Optional[str] = ..., wordings: _Optional[_Iterable[_Union[Wording, _Mapping]]] = ..., key: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ..., metadata: _Optional[_Mapping[str, str]] = ..., level: _Optional[_Union[Level, str]] = ..., pinned: bool = ..., recorded_us: _Optional[int] = ..., expires_us: _Optional[int] = ..., referenced_us: _Optional[int] = ..., uses: _Optional[int] = ..., faded_us: _Optional[int] = ..., conflicts_with: _Optional[_Iterable[str]] = ..., replaced_by: _Optional[str] = ..., replaced_us: _Optional[int] = ..., history: _Optional[_Iterable[str]] = ..., edits: _Optional[_Iterable[_Union[Edit, _Mapping]]] = ..., changes: _Optional[int] = ..., session_id: _Optional[str] = ..., covered_by: _Optional[_Iterable[str]] = ..., covers: _Optional[_Iterable[str]] = ..., distinct_from: _Optional[_Iterable[str]] = ..., keep_separate: bool = ..., reviewed: bool = ..., question_id: _Optional[str] = ..., answer_ids: _Optional[_Iterable[str]] = ..., window_starts: _Optional[_Iterable[int]] = ..., merged_us: _Optional[int] = ..., probably_covers: _Optional[_Iterable[str]] = ..., kind: _Optional[_Union[Kind, str]] = ..., confidence: _Optional[int] = ..., statement_ids: _Optional[_Iterable[str]] = ..., rejected_by: _Optional[str] = ..., may_fade: bool = ..., format: _Optional[int] = ..., relabelled: bool = ..., restatements: _Optional[int] = ...) -> None: ...

class Wording(_message.Message):
    __slots__ = ("text", "witnesses", "meaning", "enriched_us", "original_hash", "original", "probable")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    WITNESSES_FIELD_NUMBER: _ClassVar[int]
    MEANING_FIELD_NUMBER: _ClassVar[int]
    ENRICHED_US_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_HASH_FIELD_NUMBER: _ClassVar[int]
    ORIGINAL_FIELD_NUMBER: _ClassVar[int]
    PROBABLE_FIELD_NUMBER: _ClassVar[int]
    text: str
    witnesses: _containers.RepeatedCompositeFieldContainer[Witness]
    meaning: int
    enriched_us: int
    original_hash: bytes
    original: bytes
    probable: bool
    def __init__(self, text: _Optional[str] = ..., witnesses: _Optional[_Iterable[_Union[Witness, _Mapping]]] = ..., meaning: _Optional[int] = ..., enriched_us: _Optional[int] = ..., original_hash: _Optional[bytes] = ..., original: _Optional[bytes] = ..., probable: bool = ...) -> None: ...

class Witness(_message.Message):
    __slots__ = ("source", "session_id", "first_us", "last_us", "count", "tags", "pinned", "is_edit", "captured", "edited_us", "by_assistant", "turn_ids", "synced", "kind", "by_participant")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    FIRST_US_FIELD_NUMBER: _ClassVar[int]
    LAST_US_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    IS_EDIT_FIELD_NUMBER: _ClassVar[int]
    CAPTURED_FIELD_NUMBER: _ClassVar[int]
    EDITED_US_FIELD_NUMBER: _ClassVar[int]
    BY_ASSISTANT_FIELD_NUMBER: _ClassVar[int]
    TURN_IDS_FIELD_NUMBER: _ClassVar[int]
    SYNCED_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    BY_PARTICIPANT_FIELD_NUMBER: _ClassVar[int]
    source: str
    session_id: str
    first_us: int
    last_us: int
    count: int
    tags: _containers.RepeatedScalarFieldContainer[str]
    pinned: bool
    is_edit: bool
    captured: bool
    edited_us: int
    by_assistant: bool
    turn_ids: _containers.RepeatedScalarFieldContainer[str]
    synced: bool
    kind: Kind
    by_participant: bool
    def __init__(self, source: _Optional[str] = ..., session_id: _Optional[str] = ..., first_us: _Optional[int] = ..., last_us: _Optional[int] = ..., count: _Optional[int] = ..., tags: _Optional[_Iterable[str]] = ..., pinned: bool = ..., is_edit: bool = ..., captured: bool = ..., edited_us: _Optional[int] = ..., by_assistant: bool = ..., turn_ids: _Optional[_Iterable[str]] = ..., synced: bool = ..., kind: _Optional[_Union[Kind, str]] = ..., by_participant: bool = ...) -> None: ...

class Edit(_message.Message):
    __slots__ = ("text", "source", "occurred_us", "edited_us", "witnesses")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_US_FIELD_NUMBER: _ClassVar[int]
    EDITED_US_FIELD_NUMBER: _ClassVar[int]
    WITNESSES_FIELD_NUMBER: _ClassVar[int]
    text: str
    source: str
    occurred_us: int
    edited_us: int
    witnesses: _containers.RepeatedCompositeFieldContainer[Witness]
    def __init__(self, text: _Optional[str] = ..., source: _Optional[str] = ..., occurred_us: _Optional[int] = ..., edited_us: _Optional[int] = ..., witnesses: _Optional[_Iterable[_Union[Witness, _Mapping]]] = ...) -> None: ...

class Item(_message.Message):
    __slots__ = ("namespace", "memory", "session", "ledger", "store", "vector", "embedder", "policy")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    MEMORY_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    LEDGER_FIELD_NUMBER: _ClassVar[int]
    STORE_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    EMBEDDER_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    memory: Record
    session: SessionPart
    ledger: LedgerRow
    store: StoreState
    vector: bytes
    embedder: str
    policy: DecayPolicy
    def __init__(self, namespace: _Optional[str] = ..., memory: _Optional[_Union[Record, _Mapping]] = ..., session: _Optional[_Union[SessionPart, _Mapping]] = ..., ledger: _Optional[_Union[LedgerRow, _Mapping]] = ..., store: _Optional[_Union[StoreState, _Mapping]] = ..., vector: _Optional[bytes] = ..., embedder: _Optional[str] = ..., policy: _Optional[_Union[DecayPolicy, _Mapping]] = ...) -> None: ...

class LedgerRow(_message.Message):
    __slots__ = ("key", "value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: bytes
    value: bytes
    def __init__(self, key: _Optional[bytes] = ..., value: _Optional[bytes] = ...) -> None: ...

class StoreState(_message.Message):
    __slots__ = ("policy", "tombstones")
    POLICY_FIELD_NUMBER: _ClassVar[int]
    TOMBSTONES_FIELD_NUMBER: _ClassVar[int]
    policy: DecayPolicy
    tombstones: bytes
    def __init__(self, policy: _Optional[_Union[DecayPolicy, _Mapping]] = ..., tombstones: _Optional[bytes] = ...) -> None: ...

class DecayPolicy(_message.Message):
    __slots__ = ("summary_after_days", "keywords_after_days", "evict_after_days", "history_days", "keep_originals", "decay_interval_seconds")
    SUMMARY_AFTER_DAYS_FIELD_NUMBER: _ClassVar[int]
    KEYWORDS_AFTER_DAYS_FIELD_NUMBER: _ClassVar[int]
    EVICT_AFTER_DAYS_FIELD_NUMBER: _ClassVar[int]
    HISTORY_DAYS_FIELD_NUMBER: _ClassVar[int]
    KEEP_ORIGINALS_FIELD_NUMBER: _ClassVar[int]
    DECAY_INTERVAL_SECONDS_FIELD_NUMBER: _ClassVar[int]
    summary_after_days: float
    keywords_after_days: float
    evict_after_days: float
    history_days: float
    keep_originals: bool
    decay_interval_seconds: float
    def __init__(self, summary_after_days: _Optional[float] = ..., keywords_after_days: _Optional[float] = ..., evict_after_days: _Optional[float] = ..., history_days: _Optional[float] = ..., keep_originals: bool = ..., decay_interval_seconds: _Optional[float] = ...) -> None: ...

class SessionPart(_message.Message):
    __slots__ = ("session_id", "key", "value")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    key: bytes
    value: bytes
    def __init__(self, session_id: _Optional[str] = ..., key: _Optional[bytes] = ..., value: _Optional[bytes] = ...) -> None: ...

class Change(_message.Message):
    __slots__ = ("parent", "stamp", "changed", "touched", "reset", "only_uses", "usage", "made_us", "event_ids", "event_types", "filters_left")
    class UsageEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    class FiltersLeftEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    PARENT_FIELD_NUMBER: _ClassVar[int]
    STAMP_FIELD_NUMBER: _ClassVar[int]
    CHANGED_FIELD_NUMBER: _ClassVar[int]
    TOUCHED_FIELD_NUMBER: _ClassVar[int]
    RESET_FIELD_NUMBER: _ClassVar[int]
    ONLY_USES_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    MADE_US_FIELD_NUMBER: _ClassVar[int]
    EVENT_IDS_FIELD_NUMBER: _ClassVar[int]
    EVENT_TYPES_FIELD_NUMBER: _ClassVar[int]
    FILTERS_LEFT_FIELD_NUMBER: _ClassVar[int]
    parent: int
    stamp: int
    changed: _containers.RepeatedScalarFieldContainer[int]
    touched: _containers.RepeatedScalarFieldContainer[int]
    reset: bool
    only_uses: bool
    usage: _containers.ScalarMap[int, int]
    made_us: int
    event_ids: _containers.RepeatedScalarFieldContainer[int]
    event_types: _containers.RepeatedScalarFieldContainer[ChangeType]
    filters_left: _containers.ScalarMap[int, int]
    def __init__(self, parent: _Optional[int] = ..., stamp: _Optional[int] = ..., changed: _Optional[_Iterable[int]] = ..., touched: _Optional[_Iterable[int]] = ..., reset: bool = ..., only_uses: bool = ..., usage: _Optional[_Mapping[int, int]] = ..., made_us: _Optional[int] = ..., event_ids: _Optional[_Iterable[int]] = ..., event_types: _Optional[_Iterable[_Union[ChangeType, str]]] = ..., filters_left: _Optional[_Mapping[int, int]] = ...) -> None: ...

class Receipt(_message.Message):
    __slots__ = ("request_hash", "reply", "quotes")
    REQUEST_HASH_FIELD_NUMBER: _ClassVar[int]
    REPLY_FIELD_NUMBER: _ClassVar[int]
    QUOTES_FIELD_NUMBER: _ClassVar[int]
    request_hash: bytes
    reply: bytes
    quotes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, request_hash: _Optional[bytes] = ..., reply: _Optional[bytes] = ..., quotes: _Optional[_Iterable[str]] = ...) -> None: ...

class UndoToken(_message.Message):
    __slots__ = ("made_us", "reversals")
    MADE_US_FIELD_NUMBER: _ClassVar[int]
    REVERSALS_FIELD_NUMBER: _ClassVar[int]
    made_us: int
    reversals: _containers.RepeatedCompositeFieldContainer[Reversal]
    def __init__(self, made_us: _Optional[int] = ..., reversals: _Optional[_Iterable[_Union[Reversal, _Mapping]]] = ...) -> None: ...

class Reversal(_message.Message):
    __slots__ = ("before", "fields", "after_hash", "is_new")
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    AFTER_HASH_FIELD_NUMBER: _ClassVar[int]
    IS_NEW_FIELD_NUMBER: _ClassVar[int]
    before: Record
    fields: _containers.RepeatedScalarFieldContainer[str]
    after_hash: bytes
    is_new: bool
    def __init__(self, before: _Optional[_Union[Record, _Mapping]] = ..., fields: _Optional[_Iterable[str]] = ..., after_hash: _Optional[bytes] = ..., is_new: bool = ...) -> None: ...

class StoreInfo(_message.Message):
    __slots__ = ("format", "embedder", "embedder_identity", "dimension", "vector_encoding", "swapping")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    EMBEDDER_FIELD_NUMBER: _ClassVar[int]
    EMBEDDER_IDENTITY_FIELD_NUMBER: _ClassVar[int]
    DIMENSION_FIELD_NUMBER: _ClassVar[int]
    VECTOR_ENCODING_FIELD_NUMBER: _ClassVar[int]
    SWAPPING_FIELD_NUMBER: _ClassVar[int]
    format: int
    embedder: str
    embedder_identity: str
    dimension: int
    vector_encoding: str
    swapping: bool
    def __init__(self, format: _Optional[int] = ..., embedder: _Optional[str] = ..., embedder_identity: _Optional[str] = ..., dimension: _Optional[int] = ..., vector_encoding: _Optional[str] = ..., swapping: bool = ...) -> None: ...
