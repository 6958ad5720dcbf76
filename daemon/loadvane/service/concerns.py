"""Problems that belong to no thread. They are shown, and become alarms, as a part's do."""

import time
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from loadvane.health import Health
from loadvane.store.alarms import find_alarms
from loadvane.store.database import open_database
from loadvane.store.salvage import damaged_copies
from loadvane_models.detect.conditions import Kind

# So that a bug that strikes every hour is one alarm, and not one an hour.
CRASH_TOLD_FOR_SECONDS = 24 * 3600


@dataclass
class Concern:
    name: str
    problem: str | None = None

    def run(self, stop: Event) -> None:
        stop.wait()

    def health(self) -> Health:
        return Health(self.problem)


class Damage(Concern):
    def __init__(self, state_dir: Path) -> None:
        super().__init__("database")
        self._state_dir = state_dir

    def health(self) -> Health:
        if not (copies := damaged_copies(self._state_dir)):
            return Health()
        return Health(
            "What could be read of the damaged database is in use, but some history may be missing. Check "
            f"the disk, and restore a backup if need be. Deleting {copies[-1]} ends this alarm."
        )


class Crash(Concern):
    """The alarm that an earlier process left as it ended."""

    def __init__(self) -> None:
        super().__init__("crash")
        self._until = time.monotonic() + CRASH_TOLD_FOR_SECONDS

    def recall(self, state_dir: Path) -> None:
        with open_database(state_dir) as db:
            for alarm in find_alarms(db, kind=Kind.HEALTH, listed=True):
                if alarm.key == self.name:
                    self.problem = alarm.message.removeprefix(f"{alarm.title}. ")

    def health(self) -> Health:
        return Health(self.problem if time.monotonic() < self._until else None)
