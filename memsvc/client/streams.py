"""A recall or a briefing as its caller sees it: memories one by one, then the stats."""

from collections import deque
from collections.abc import AsyncGenerator, Generator
from typing import Self

from memsvc.errors import FailedPrecondition
from memsvc.v1.memory_pb2 import Memory, RecallResponse, RecallStats


class _Received:
    def __init__(self) -> None:
        self._memories: deque[Memory] = deque()
        self._stats: RecallStats | None = None

    def _take(self, reply: RecallResponse | None) -> bool:
        if reply is None:
            return False
        self._memories.extend(reply.memories)
        if reply.HasField("stats"):
            self._stats = reply.stats
        return True

    @property
    def stats(self) -> RecallStats:
        """The recall's statistics, available once it has been read to its end."""
        if self._stats is None:
            raise FailedPrecondition("stats come last: read the recall to its end first")
        return self._stats


class Recall(_Received):
    """An iterator of memories, best first. Closing or dropping it cancels the rest of the work."""

    def __init__(self, replies: Generator[RecallResponse, None, None]) -> None:
        super().__init__()
        self._replies = replies
        self._take(next(replies, None))  # read now, so that a bad request raises at the call

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Memory:
        while not self._memories:
            if not self._take(next(self._replies, None)):
                raise StopIteration
        return self._memories.popleft()

    @property
    def stats(self) -> RecallStats:
        """The recall's statistics. Waits for the end of the stream; unread memories stay
        readable."""
        while self._take(next(self._replies, None)):
            pass
        return super().stats

    def close(self) -> None:
        self._memories.clear()
        self._replies.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncRecall(_Received):
    """`Recall` for `async for`. The request goes out with the first read."""

    def __init__(self, replies: AsyncGenerator[RecallResponse, None]) -> None:
        super().__init__()
        self._replies = replies

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Memory:
        while not self._memories:
            if not self._take(await anext(self._replies, None)):
                raise StopAsyncIteration
        return self._memories.popleft()

    async def aclose(self) -> None:
        self._memories.clear()
        await self._replies.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
