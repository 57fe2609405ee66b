from memsvc.v1 import session_pb2 as _session_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SessionHead(_message.Message):
    __slots__ = ("session", "incarnation", "system", "summaries", "turns", "waiting", "next_part", "system_counts", "pop_count")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    INCARNATION_FIELD_NUMBER: _ClassVar[int]
    SYSTEM_FIELD_NUMBER: _ClassVar[int]
    SUMMARIES_FIELD_NUMBER: _ClassVar[int]
    TURNS_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    NEXT_PART_FIELD_NUMBER: _ClassVar[int]
    SYSTEM_COUNTS_FIELD_NUMBER: _ClassVar[int]
    POP_COUNT_FIELD_NUMBER: _ClassVar[int]
    session: _session_pb2.Session
    incarnation: int
    system: _containers.RepeatedCompositeFieldContainer[_session_pb2.ChatMessage]
    summaries: _containers.RepeatedCompositeFieldContainer[SessionSummary]
    turns: _containers.RepeatedCompositeFieldContainer[SessionTurn]
    waiting: _containers.RepeatedCompositeFieldContainer[SessionTurn]
    next_part: int
    system_counts: _containers.RepeatedScalarFieldContainer[int]
    pop_count: int
    def __init__(self, session: _Optional[_Union[_session_pb2.Session, _Mapping]] = ..., incarnation: _Optional[int] = ..., system: _Optional[_Iterable[_Union[_session_pb2.ChatMessage, _Mapping]]] = ..., summaries: _Optional[_Iterable[_Union[SessionSummary, _Mapping]]] = ..., turns: _Optional[_Iterable[_Union[SessionTurn, _Mapping]]] = ..., waiting: _Optional[_Iterable[_Union[SessionTurn, _Mapping]]] = ..., next_part: _Optional[int] = ..., system_counts: _Optional[_Iterable[int]] = ..., pop_count: _Optional[int] = ...) -> None: ...

class SessionTurn(_message.Message):
    __slots__ = ("messages",)
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    messages: _containers.RepeatedCompositeFieldContainer[_session_pb2.ChatMessage]
    def __init__(self, messages: _Optional[_Iterable[_Union[_session_pb2.ChatMessage, _Mapping]]] = ...) -> None: ...

class SessionSummary(_message.Message):
    __slots__ = ("text", "level")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    text: str
    level: int
    def __init__(self, text: _Optional[str] = ..., level: _Optional[int] = ...) -> None: ...

class SessionVectors(_message.Message):
    __slots__ = ("model", "vectors")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    model: bytes
    vectors: bytes
    def __init__(self, model: _Optional[bytes] = ..., vectors: _Optional[bytes] = ...) -> None: ...
