"""When to commit. Each commit costs processor time and wears flash, but until then nothing is acknowledged,
and a broker stops sending when its window of unacknowledged messages is full. MQTT does not tell its size.
"""

from math import inf

from loadvane.broker import RECEIVE_MAXIMUM

MOST_READINGS = 50_000
_MOST_MESSAGES = RECEIVE_MAXIMUM // 2  # the other half is for what comes during the commit
_FEW = 10  # messages; no common broker's default window is smaller
_DRAINED_SECONDS = 0.001
_QUIET_SECONDS = 0.1
_IDLE_SECONDS = 0.25  # a broker that says nothing for so long after its acknowledgements has no backlog
_BUSY_BATCH_SECONDS = 2.0
_TRICKLE_BATCH_SECONDS = 10.0
_PROMPT_COMMITS = 30  # of a few messages each, that may be made before they count as a trickle


class Pace:
    """For one connection. Times are in seconds, on the monotonic clock."""

    def __init__(self) -> None:
        self._window = 0  # the broker has shown that it is at least this
        self._began: float | None = None
        self._heard = self._committed = self._credit_full_at = -inf

    def hear(self, now: float) -> None:
        self._heard = now
        if self._began is None:
            self._began = now

    def patience(self, now: float, messages: int, unacknowledged: int, readings: int) -> float:
        """How much longer to wait for more before committing these. None is left at 0."""
        if self._began is None or readings >= MOST_READINGS or messages >= _MOST_MESSAGES:
            return 0
        may_try_more = self._began - self._committed >= _IDLE_SECONDS
        if unacknowledged >= max(self._window, _FEW if may_try_more else 1):
            due = min(self._heard + _DRAINED_SECONDS, self._began + _BUSY_BATCH_SECONDS)
        elif messages < _FEW and self._credit_full_at - now > _PROMPT_COMMITS * _TRICKLE_BATCH_SECONDS:
            due = self._began + _TRICKLE_BATCH_SECONDS
        else:
            due = min(self._heard + _QUIET_SECONDS, self._began + _BUSY_BATCH_SECONDS)
        return max(due - now, 0)

    def note_commit(self, now: float, messages: int, unacknowledged: int) -> None:
        if not messages:
            self._began = None
            return
        if messages < _FEW:
            most_debt = now + (_PROMPT_COMMITS + 2) * _TRICKLE_BATCH_SECONDS
            self._credit_full_at = min(max(self._credit_full_at, now) + _TRICKLE_BATCH_SECONDS, most_debt)
        self._window = max(self._window, unacknowledged)
        self._began, self._committed = None, now
