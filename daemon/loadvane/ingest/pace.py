"""When to commit.

Each commit costs processor time and wears flash. But until then nothing is acknowledged, and a broker stops
sending once its window of unacknowledged messages is full. MQTT does not tell its size, so that is learned.
"""

from math import inf

from loadvane.broker import RECEIVE_MAXIMUM

LARGEST_BATCH = RECEIVE_MAXIMUM - 10_000  # messages or readings; the rest is for what comes during the commit
_FEW = 10  # messages; no common broker's default window is smaller
_IDLE_SECONDS = 0.08  # a broker that says nothing for so long after its acknowledgements has no backlog

# The silence that ends a batch: while the window has room, when it may be full, and to try whether it is.
_QUIET_SECONDS, _DRAINED_SECONDS, _TRIAL_SECONDS = 0.1, 0.001, 0.05
_TRIAL_EVERY_SECONDS = 2.0
_TRIAL_SHARE = 0.2  # of the time that a slow batch has taken to come, if that is longer

_FLOOD = 1000  # messages in a batch
_FLOOD_BATCH_SECONDS, _BATCH_SECONDS = 5.0, 10.0  # some brokers send again after 20 s
_PROMPT_COMMITS = 30  # may be made at a mere pause; then batches run their full time. Rest earns them back.


class Pace:
    """For one connection. Times are in seconds, on the monotonic clock."""

    def __init__(self, *, has_asked_for_window: bool) -> None:
        # Unasked, Mosquitto lets hundreds through after an acknowledgement, but then only 20. No more than a
        # few can then be relied on, and a trial would only fill its queue.
        self._widest = RECEIVE_MAXIMUM if has_asked_for_window else _FEW
        self._next_trial = -inf if has_asked_for_window else inf
        self._window = _FEW  # until the broker shows otherwise
        self._began: float | None = None
        self._heard = self._committed = -inf
        self._last_silence, self._last_unacknowledged = 0.0, 0
        self._prompt_commits = float(_PROMPT_COMMITS)

    def hear(self, now: float) -> None:
        self._heard = now
        if self._began is not None:
            return
        self._began, pause = now, now - self._committed
        self._prompt_commits = min(self._prompt_commits + pause / _BATCH_SECONDS, _PROMPT_COMMITS)
        # A silence that ended as soon as it was acknowledged: the window was full after all.
        if self._last_unacknowledged and pause < min(self._last_silence / 2, _IDLE_SECONDS):
            self._window = min(self._window, self._last_unacknowledged)

    def patience(self, now: float, messages: int, unacknowledged: int, readings: int) -> float:
        """How much longer to wait for more, before committing these."""
        if self._began is None or max(messages, readings) >= LARGEST_BATCH:
            return 0
        was_idle = self._began - self._committed >= _IDLE_SECONDS
        if unacknowledged >= max(self._window, _FEW if was_idle else 1):
            trial = max(_TRIAL_SECONDS, _TRIAL_SHARE * (self._heard - self._began))
            silence = trial if self._heard >= self._next_trial else _DRAINED_SECONDS
        elif messages and self._prompt_commits < 1:
            silence = inf
        else:
            silence = _QUIET_SECONDS
        longest = _BATCH_SECONDS if messages < _FLOOD else _FLOOD_BATCH_SECONDS
        return max(min(self._heard + silence, self._began + longest) - now, 0)

    def note_commit(self, began: float, ended: float, messages: int, unacknowledged: int) -> None:
        self._began = None
        if not messages:
            return
        if unacknowledged == self._window and self._heard >= self._next_trial:
            self._next_trial = ended + _TRIAL_EVERY_SECONDS
        was_forced = unacknowledged > _FEW and unacknowledged >= self._window
        self._prompt_commits = max(self._prompt_commits - (not was_forced), 0)
        self._window = min(max(self._window, unacknowledged), self._widest)
        self._last_silence, self._last_unacknowledged = began - self._heard, unacknowledged
        self._committed = ended
