"""Count what was refused, and log it at a bounded rate."""

import structlog

from loadvane.clock import MINUTE, now
from loadvane.ingest.refusal import RefusalError
from loadvane.store.problems import MAX_PROBLEMS, Problem

LINES_A_MINUTE = 10
_MAX_SUBJECT = 200
log = structlog.get_logger()


class Tally:
    def __init__(self) -> None:
        self.total = 0
        self.unsaved: dict[tuple[str, str], Problem] = {}
        self._logged: set[tuple[str, str]] = set()
        self._unlogged = 0
        self._minute_began = now()

    def add(self, subject: str, refusal: RefusalError) -> None:
        self.total += 1
        key = subject[:_MAX_SUBJECT], str(refusal.reason)
        if key not in self._logged and len(self._logged) < LINES_A_MINUTE:
            self._logged.add(key)
            log.warning("bad message", topic=key[0], reason=key[1], detail=refusal.detail)
        else:
            self._unlogged += 1
        if key not in self.unsaved and len(self.unsaved) >= MAX_PROBLEMS:
            key = "other topics", key[1]
        earlier = self.unsaved.get(key)
        self.unsaved[key] = Problem(*key, earlier.times + 1 if earlier else 1, now(), refusal.detail)

    def sum_up(self, *, is_final: bool = False) -> None:
        """Once a minute, log how many were left out."""
        if is_final or abs(now() - self._minute_began) >= MINUTE:
            if self._unlogged:
                log.warning("more bad messages", count=self._unlogged, since_start=self.total)
            self._logged, self._unlogged, self._minute_began = set(), 0, now()
