"""What the comparator is given for each step, and what it answers."""

from enum import StrEnum
from math import nan

from msgspec import Struct

from loadvane_models.series.calendar import Moment


class Kind(StrEnum):
    SUDDEN = "sudden"
    SUSTAINED = "sustained"
    SETBACK = "setback"  # the night, weekend or holiday reduction is lost
    CREEP = "creep"
    LEAK = "leak"
    LIMIT = "limit"
    STUCK = "stuck"
    ABSURD = "absurd"
    SILENT = "silent"
    GATEWAY = "gateway"  # a site's points fell silent together
    HEALTH = "health"  # loadvane itself needs a person

    @property
    def is_meter_fault(self) -> bool:
        """Whether the monitoring is at fault, and not the building."""
        return self in (Kind.STUCK, Kind.ABSURD, Kind.SILENT, Kind.GATEWAY, Kind.HEALTH)


class Policy(Struct, frozen=True):
    """The user's wishes for one meter. Sizes are in the unit of its steps."""

    step_minutes: int = 60
    false_alarms_per_month: float = 2.0
    floor: float | None = None  # smaller deviations raise nothing; None lets the meter choose
    low_limit: float | None = None
    high_limit: float | None = None
    lasting_after_days: float = 14
    is_water: bool = False
    reports_on_change: bool = False  # then one value for hours on end is no sign of a stuck meter


class Observation(Struct, frozen=True):
    """One finished step. NaN stands for whatever is not known; an estimated step is not known."""

    time: int  # the step's start, in milliseconds since the epoch
    moment: Moment
    value: float
    forecast: float = nan  # the blend's
    temperature: float = nan  # outdoors, in degrees Celsius
    parts: dict[str, float] = {}  # the sub-meters' steps, in this meter's unit


class Condition(Struct, frozen=True):
    """Something that is wrong as of this step. It is repeated at every step until it is over."""

    key: str  # the same for as long as this is the same fault, even if its kind is revised
    kind: Kind
    onset: int  # the start of its first step
    # Reading less normal for the steps that no earlier report of this key covered, up to this one.
    new_excess: tuple[float, ...] = ()
    excess: float = 0.0  # per step, on average since the onset
    normal: float = nan  # what the meter should have read, on the same average
    reading: float = nan  # the latest
    limit: float = nan  # the fixed limit that was passed
    is_against_limit: bool = False  # no deviation came with the breach, so `normal` is the limit
    parts: dict[str, float] = {}  # the sub-meters responsible, largest first, with their share of `excess`
    weather_share: float | None = None  # of `excess`, 0 to 1; None without a temperature
    lasting: bool = False  # it has become a lasting change; its sizes still refer to the old level
    part: str | None = None  # set if the fault is this sub-meter's own, such as being stuck


class Judgement(Struct, frozen=True):
    """What the step should have read, by the expectation, and all that is wrong."""

    expected: float
    lower: float
    upper: float
    conditions: tuple[Condition, ...] = ()
