"""The Watch RPC. A watcher buffers nothing: each reply is read from the log when it is due."""

import time
from collections.abc import Generator

from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.engine.notifier import Alarm
from memsvc.engine.watch.cursor import Position, position_before
from memsvc.engine.watch.replies import Selection, reply_after
from memsvc.errors import InvalidArgument
from memsvc.scheduling import BulkWork
from memsvc.storage.base import SYSTEM
from memsvc.v1.memory_pb2 import WatchRequest, WatchResponse

PROGRESS_SECONDS = 10.0  # the longest silence, so that proxies keep the connection open


def watch(
    core: Core, request: WatchRequest, call: CallContext
) -> Generator[WatchResponse, None, None]:
    namespace, selection = core.namespace(request.namespace), Selection.of(request)
    notifier, alarm = core.notifier.get(), Alarm(call)
    # API keys are in SYSTEM, so a watcher also wakes when its key is revoked.
    with notifier.subscribed(namespace, alarm), notifier.subscribed(SYSTEM, alarm):
        with notifier.reading:
            position = _start(core, namespace, request)
        progress_due, work = time.monotonic(), BulkWork()
        while True:
            alarm.clear()
            with notifier.reading:
                call.check()
                view = core.view(namespace)
                reply = reply_after(view, position, selection, core.watch_replies, work)
                call.api_key()  # last, so that a revoked key sees nothing written since
            reached = Position.parse(reply.resume_token)
            if reached != position or time.monotonic() >= progress_due:
                yield reply
                progress_due = time.monotonic() + PROGRESS_SECONDS
            if not reached.is_behind(view.head):  # a later commit sets the alarm
                alarm.wait(progress_due - time.monotonic())
            position = reached


def _start(core: Core, namespace: str, request: WatchRequest) -> Position:
    if request.start_revision < 0:
        raise InvalidArgument("start_revision: is negative; give a revision, or 0 for the next")
    if request.resume_token and request.start_revision:
        raise InvalidArgument("resume_token: cannot be combined with start_revision; give one")
    if request.resume_token:
        return Position.parse(request.resume_token)
    if request.start_revision:
        return position_before(core.storage, namespace, request.start_revision)
    return Position(core.storage.head(namespace))
