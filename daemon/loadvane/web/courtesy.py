"""Let a busy intake go first: it shares one interpreter with the pages."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

BUSY_RATE, FEW_MESSAGES = 300, 20  # a second; and within one page, which proves nothing
REST_FACTOR, LONGEST_REST_SECONDS = 9, 2.0


def rest_after(seconds: float, messages: float) -> float:
    """How long the next page waits, after one that took `seconds` while so many messages came."""
    is_busy = messages > max(FEW_MESSAGES, BUSY_RATE * seconds)
    return min(REST_FACTOR * seconds, LONGEST_REST_SECONDS) if is_busy else 0.0


class Courtesy:
    """Pages take turns, so that only one is in memory, however many people browse."""

    def __init__(self, count_messages: Callable[[], float]) -> None:
        self._count_messages, self._lock, self._rest_until = count_messages, asyncio.Lock(), 0.0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._lock:
            await asyncio.sleep(self._rest_until - time.monotonic())
            start, count = time.monotonic(), self._count_messages()
            yield
            end = time.monotonic()
            self._rest_until = end + rest_after(end - start, self._count_messages() - count)
