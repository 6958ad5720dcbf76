"""The shapes of the alarms' public records, for the OpenAPI description. Times are ISO 8601, in UTC."""

from pydantic import BaseModel, ConfigDict

from loadvane.alarms.alarm import State, Transition
from loadvane.config.alarms import Severity
from loadvane_models.detect.conditions import Kind


class _Record(BaseModel):
    model_config = ConfigDict(extra="allow")


class AlarmRecord(_Record):
    """Rates are in `unit`, averaged since the onset; `amount` is the excess so far. Less use is negative."""

    id: str
    meter: str
    kind: Kind
    raised: str
    cleared: str | None
    onset: str
    ended: str | None
    acknowledged: str | None
    shelved_until: str | None
    site: str
    part: str | None
    state: State
    status: str
    severity: Severity
    meter_fault: bool
    acknowledged_by: str | None
    title: str
    message: str
    unit: str
    excess: float | None
    normal: float | None
    reading: float | None
    limit: float | None
    amount: float | None
    amount_unit: str
    cost: float | None
    currency: str | None
    co2_kg: float | None
    weather_share: float | None
    parts: dict[str, float]


class HistoryRecord(_Record):
    event: Transition
    time: str
    who: str | None
    comment: str | None


class AlarmWithHistory(AlarmRecord):
    history: list[HistoryRecord]


class PauseRecord(_Record):
    """`meter` is null for a whole site."""

    site: str
    meter: str | None
    reason: str
    start: str | None
    until: str | None
    who: str
    comment: str


class Outcome(_Record):
    outcome: str
