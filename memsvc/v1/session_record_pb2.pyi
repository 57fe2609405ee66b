from memsvc.v1 import session_pb2 as _session_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SessionHead(_message.Message):
    __slots__ = ("session", "incarnation", "messages", "summaries", "next_part")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    INCARNATION_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    SUMMARIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PART_FIELD_NUMBER: _ClassVar[int]
    session: _session_pb2.Session
    incarnation: int
    messages: _containers.RepeatedCompositeFieldContainer[_session_pb2.ChatMessage]
    summaries: _containers.RepeatedCompositeFieldContainer[SessionSummary]
    next_part: int
    def __init__(self, session: _Optional[_Union[_session_pb2.Session, _Mapping]] = ..., incarnation: _Optional[int] = ..., messages: _Optional[_Iterable[_Union[_session_pb2.ChatMessage, _Mapping]]] = ..., summaries: _Optional[_Iterable[_Union[SessionSummary, _Mapping]]] = ..., next_part: _Optional[int] = ...) -> None: ...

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
