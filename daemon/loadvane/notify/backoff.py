"""When to try a receiver again."""

from dataclasses import dataclass

import structlog

from loadvane.clock import MINUTE, SECOND

FIRST_WAIT, LONGEST_WAIT = 2 * SECOND, 5 * MINUTE

log = structlog.get_logger()


@dataclass
class Backoff:
    receiver: str
    problem: str | None = None
    _wait: int = 0
    _failed_at: int = 0

    def is_due(self, now: int) -> bool:
        # A clock that was set back must not put the retry off.
        return not self._failed_at <= now < self._failed_at + self._wait

    def failed(self, problem: str, now: int) -> None:
        if problem != self.problem:
            log.warning("cannot deliver alarms; will keep trying", receiver=self.receiver, reason=problem)
        self.problem, self._failed_at = problem, now
        self._wait = min(2 * self._wait or FIRST_WAIT, LONGEST_WAIT)

    def succeeded(self) -> None:
        if self.problem:
            log.info("delivering alarms again", receiver=self.receiver)
        self.problem, self._wait = None, 0
