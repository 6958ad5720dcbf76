"""Tell of the alarms that an import with --judge leads to."""

from collections.abc import Iterator
from contextlib import contextmanager

from loadvane.alarms.alarm import Alarm
from loadvane.clock import iso
from loadvane.config.settings import Settings
from loadvane.notify.senders import deliver_pending
from loadvane.pipeline.lock import InUseError, exclusive
from loadvane.store.alarms import find_alarms
from loadvane.store.database import open_database

_SHOWN = 20


@contextmanager
def judging(settings: Settings) -> Iterator[list[str]]:
    """Goes round the import. Afterwards its alarms have been sent, and the list holds a summary."""
    summary: list[str] = []
    with open_database(settings.state_dir) as db:
        known = {alarm.id for alarm in find_alarms(db)}
        yield summary
        try:
            with exclusive(settings.state_dir):
                problems = deliver_pending(settings)
        except InUseError:
            summary.append("The daemon is judging them, and will send any alarms.")
            return
        new = [alarm for alarm in find_alarms(db) if alarm.id not in known]
    summary += alarm_lines("Raised", new)
    summary += [f"Not sent yet: {problem}" for problem in problems]


def alarm_lines(opening: str, alarms: list[Alarm]) -> list[str]:
    count = {0: "no alarms", 1: "1 alarm"}.get(len(alarms), f"{len(alarms):,} alarms")
    shown = [f"  {iso(alarm.raised)}  {alarm.message}" for alarm in alarms[-_SHOWN:]]
    latest = f" The last {len(shown)}:" if len(shown) < len(alarms) else ""
    return [f"{opening} {count}.{latest}", *shown]
