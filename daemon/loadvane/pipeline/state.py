"""All that the pipeline remembers about a site: plain numbers, stored as JSON. Points go by their keys."""

from typing import Literal

import msgspec
from msgspec import Struct, field

from loadvane.alarms.lifecycle import Annunciator
from loadvane.store.records import decode
from loadvane_models.detect.comparator import Comparator
from loadvane_models.forecast.blend import Blend, Forecast

SITE_KEY = ""  # stands for the site as a whole where a point's key is expected
DRIFT_DAYS = 60

Span = tuple[int, int]


class DailyErrors(Struct):
    """The blend's error over the last value's, day by day, in which drift shows."""

    ratios: list[float] = []
    day: int = 0
    blend: float = 0.0
    last_value: float = 0.0

    def add(self, day: int, blend_error: float, last_value_error: float) -> None:
        if day != self.day:
            if self.last_value > 0:
                self.ratios = [*self.ratios[1 - DRIFT_DAYS :], self.blend / self.last_value]
            self.day, self.blend, self.last_value = day, 0.0, 0.0
        self.blend += blend_error
        self.last_value += last_value_error


class MeterState(Struct):
    """What a meter has learned from its steps before `cursor`. A rebuild starts it afresh."""

    cursor: int
    meaning: str  # the step, kind and unit that these numbers are in
    blend: Blend = field(default_factory=Blend)
    comparator: Comparator = field(default_factory=Comparator)
    has_issued: bool = False  # for the step at the cursor, which is then forecast by the next two
    members: dict[str, float] = {}
    forecast: Forecast | None = None
    errors: DailyErrors = field(default_factory=DailyErrors)
    last_read: int = 0  # the end of the latest step that had a value


class PointState(Struct):
    """What people have seen and said about a point. It outlives a rebuild."""

    annunciator: Annunciator = field(default_factory=Annunciator)
    muted_until: int = 0
    masks: dict[str, Span] = {}  # the hours under alarm, by their condition's key
    accepted_at: list[int] = []  # the cursor at each "accept as new normal"
    gap_alarm_on: str | None = None  # the key under which a gap in its files is in alarm


class Training(Struct, frozen=True):
    """A job for the worker. It holds all that may change later, so that a restart repeats it exactly."""

    due: int  # it learns from the steps before this
    effective: int
    reason: str
    reselect: bool
    warm: bool
    masks: dict[str, list[Span]]
    recipe: str


class Schedule(Struct):
    review_at: int | None = None
    pending: Training | None = None
    model: str | None = None
    model_from: int = 0  # the first step that the model may forecast
    recipe: str = ""  # the points and settings that it was trained with
    trained_at: int = 0
    selected_at: int = 0
    failures: int = 0  # of the trainings since the last that ran to its end
    afresh: str | None = "first model"  # why the next training starts from nothing, and is waited for


class Silences(Struct):
    """The points under a silence alarm, with when each was last heard."""

    alone: dict[str, int] = {}
    together: dict[str, int] = {}
    gateway_back_at: int = 0


class SiteState(Struct):
    version: Literal[1] = 1
    meters: dict[str, MeterState] = {}
    points: dict[str, PointState] = {}
    schedule: Schedule = field(default_factory=Schedule)
    silences: Silences = field(default_factory=Silences)

    @property
    def frontier(self) -> int:
        """The site's event time: how far its foremost meter has been judged."""
        return max((meter.cursor for meter in self.meters.values()), default=0)

    def point(self, key: str) -> PointState:
        if key not in self.points:
            self.points[key] = PointState()
        return self.points[key]

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def decode(cls, stored: bytes | None) -> "SiteState":
        return cls() if stored is None else decode(stored, cls)

    def copy(self) -> "SiteState":
        # Through JSON, so that running on is exactly the same as restarting.
        return msgspec.json.decode(self.encode(), type=SiteState)
