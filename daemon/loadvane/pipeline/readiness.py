"""How far each meter may be judged, given that its inputs may lag behind it."""

from collections import deque
from collections.abc import Collection, Mapping

from loadvane.clock import MINUTE, SECOND

GRACE = 3 * MINUTE
# A point that is far behind is only worth waiting for while its backlog is still coming in.
BACKLOG_PAUSE = 10 * SECOND


class Readiness:
    def __init__(self, step: int) -> None:
        self._step = step
        self._recent: deque[tuple[int, int]] = deque()  # when the foremost meter closed up to where
        self._out_of_grace = 0

    def ready_until(
        self, meters: Collection[str], closed: Mapping[str, int], heard_at: Mapping[str, int], now: int
    ) -> dict[str, int]:
        """`closed` is how far each point's steps are complete, and `heard_at` has the live points."""
        own = {key: closed[key] for key in meters if key in closed}
        foremost = max(own.values(), default=0)
        if not self._recent or self._recent[-1][1] != foremost:
            self._recent.append((now, foremost))
        while self._recent and now - self._recent[0][0] >= GRACE:
            self._out_of_grace = self._recent.popleft()[1]

        def ready(end: int) -> int:
            awaited = [
                closed[key]
                for key, heard in heard_at.items()
                if key in closed and (closed[key] >= end - self._step or now - heard < BACKLOG_PAUSE)
            ]
            return min(end, max(min(awaited, default=end), self._out_of_grace))

        return {key: ready(end) for key, end in own.items()}
