"""The order in which alarms, meters and sites need attention."""

from collections.abc import Iterable
from enum import StrEnum

from loadvane.alarms.alarm import Alarm, State
from loadvane_models.detect.conditions import Kind


class Status(StrEnum):
    """Worst first."""

    ALARM = "alarm"
    SILENT = "silent"
    FAULT = "fault"
    LASTING = "lasting"
    LATE = "late"
    BEHIND = "behind"
    HELD = "held"
    WAITING = "waiting"
    LEARNING = "learning"
    NORMAL = "normal"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def words(self) -> str:
        return _WORDS.get(self, self.capitalize())


_RANKS = {status: rank for rank, status in enumerate(Status)}
_WORDS = {
    Status.FAULT: "Meter fault",
    Status.LASTING: "Lasting change",
    Status.LATE: "No recent readings",
    Status.BEHIND: "Not judged yet",
    Status.HELD: "Alarms held back",
    Status.WAITING: "No readings yet",
}


def status_of(alarm: Alarm) -> Status:
    """What a listed alarm makes of its meter."""
    if alarm.is_muted:
        return Status.HELD
    if alarm.kind.is_meter_fault:
        return Status.SILENT if alarm.kind in (Kind.SILENT, Kind.GATEWAY) else Status.FAULT
    return Status.LASTING if alarm.state is State.LASTING else Status.ALARM


def worst_first(alarms: Iterable[Alarm]) -> list[Alarm]:
    def urgency(alarm: Alarm) -> tuple[float, ...]:
        is_seen = alarm.acknowledged is not None
        return status_of(alarm).rank, is_seen, -alarm.severity.rank, -(alarm.figures.cost or 0), -alarm.raised

    return sorted(alarms, key=urgency)
