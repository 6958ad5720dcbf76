"""An alarm, what can happen to it, and the form in which other programs see it."""

from enum import StrEnum
from hashlib import sha256
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from loadvane.clock import iso
from loadvane.config.alarms import Severity
from loadvane_models.detect.conditions import Kind

ID_LENGTH = 12


class State(StrEnum):
    OPEN = "open"
    LASTING = "lasting"  # no longer an alarm, but still listed and costed
    CLEARED = "cleared"
    ACCEPTED = "accepted"
    DISMISSED = "dismissed"


class Transition(StrEnum):
    RAISED = "raised"
    UPDATED = "updated"  # it got worse
    ACKNOWLEDGED = "acknowledged"
    SHELVED = "shelved"
    UNSHELVED = "unshelved"
    OUT_OF_SERVICE = "out_of_service"
    MAINTENANCE = "maintenance"
    IN_SERVICE = "in_service"
    LASTING = "lasting"
    CLEARED = "cleared"
    ACCEPTED = "accepted"
    DISMISSED = "dismissed"
    REFRESHED = "refreshed"  # only its figures moved: it is stored, and nobody is told


class Figures(Struct, frozen=True):
    """Rates are in `unit`, and averaged since the onset. Use below normal is negative."""

    unit: str = ""
    excess: float | None = None
    normal: float | None = None
    reading: float | None = None
    limit: float | None = None
    amount: float | None = None  # the excess so far
    amount_unit: str = ""
    cost: float | None = None
    currency: str | None = None
    co2_kg: float | None = None
    weather_share: float | None = None
    parts: dict[str, float] = {}  # the sub-meters responsible, by name, largest first


class Alarm(Struct, frozen=True, kw_only=True):
    id: str
    site: str
    meter: str  # empty if it concerns the whole site
    point: int | None
    key: str  # the comparator's name for the fault
    kind: Kind
    part: str | None = None  # the sub-meter whose own fault it is
    state: State = State.OPEN
    severity: Severity = Severity.MINOR
    onset: int
    raised: int
    cleared: int | None = None  # when it stopped being open, which a lasting change has
    ended: int | None = None  # when it stopped being listed
    acknowledged: int | None = None
    acknowledged_by: str | None = None
    shelved_until: int | None = None
    paused: Transition | None = None  # OUT_OF_SERVICE or MAINTENANCE
    title: str = ""
    message: str = ""
    recap: str = ""  # the message in the past tense, for when it ends
    figures: Figures = Figures()

    @property
    def is_muted(self) -> bool:
        return self.shelved_until is not None or self.paused is not None

    @property
    def status(self) -> str:
        """Its place in the lifecycle, in a word."""
        if self.state is not State.OPEN:
            return self.state.value
        if self.is_muted:
            return (self.paused or Transition.SHELVED).value
        return "unacknowledged" if self.acknowledged is None else "acknowledged"


class Event(Struct, frozen=True):
    name: Transition
    time: int
    alarm: Alarm  # as it was afterwards
    who: str | None = None
    comment: str | None = None


def alarm_id(*identity: object) -> str:
    return sha256("\n".join(map(str, identity)).encode()).hexdigest()[:ID_LENGTH]


def alarm_record(alarm: Alarm) -> dict[str, Any]:
    """The public form: plain JSON values, with times in ISO 8601. Only `parts` is nested."""
    times = ("raised", "cleared", "onset", "ended", "acknowledged", "shelved_until")
    return {
        "id": alarm.id,
        "meter": alarm.meter,
        "kind": alarm.kind.value,
        **{name: None if (time := getattr(alarm, name)) is None else iso(time) for name in times},
        "site": alarm.site,
        "part": alarm.part,
        "state": alarm.state.value,
        "status": alarm.status,
        "severity": alarm.severity.value,
        "meter_fault": alarm.kind.is_meter_fault,
        "acknowledged_by": alarm.acknowledged_by,
        "title": alarm.title,
        "message": alarm.message,
        **asdict(alarm.figures),
    }


def history_record(event: Event) -> dict[str, Any]:
    return {"event": event.name.value, "time": iso(event.time), "who": event.who, "comment": event.comment}


def event_record(event: Event) -> dict[str, Any]:
    return history_record(event) | alarm_record(event.alarm)
