"""Parts that start and stop together, each on a thread of its own."""

import time
from collections.abc import Sequence
from threading import Event, Thread

from loadvane.errors import LoadvaneError
from loadvane.health import Part

STOP_SECONDS = 30


class PartFailedError(LoadvaneError):
    """A thread died or hung. The whole process ends, so that it never looks alive while it is not."""


class Crew:
    def __init__(self, parts: Sequence[Part] = ()) -> None:
        self.parts = parts
        self.failures: list[tuple[str, Exception]] = []  # with the part's name
        self._stop = Event()
        self._threads = [Thread(target=self._run, args=(p,), name=p.name, daemon=True) for p in parts]
        for thread in self._threads:
            thread.start()

    def stop(self) -> list[str]:
        """Gives the names of the parts that would not."""
        self._stop.set()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        return [thread.name for thread in self._threads if thread.is_alive()]

    def _run(self, part: Part) -> None:
        try:
            part.run(self._stop)
            if not self._stop.is_set():
                raise RuntimeError("it returned before it was asked to")
        except Exception as error:
            self.failures.append((part.name, error))
