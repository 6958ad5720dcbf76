"""What a stricter and a laxer setting would have raised, beside what was raised."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf

from loadvane.alarms.alarm import Alarm
from loadvane.config.settings import Settings
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.what_if import alarms_at
from loadvane.store.database import Database

STRICTER, LAXER = 1 / 4, 4


@dataclass(frozen=True)
class Outcome:
    name: str
    budgets: list[float]  # the meters' different values of false_alarms_per_month
    alarms: list[Alarm]
    added: list[Alarm]
    missed: list[Alarm]


def outcomes(
    db: Database, settings: Settings, site_name: str, start: int, raised: Sequence[Alarm]
) -> list[Outcome]:
    """Faults of meters are left out, as the setting has no bearing on them."""
    roster, actual = Roster.load(db, settings, site_name), _about_use(raised)
    budgets = sorted({roster.watched[key].policy.false_alarms_per_month for key in roster.layout.meters})
    stricter, laxer = map(_about_use, alarms_at(db, settings, site_name, start, (STRICTER, LAXER)))
    return [
        Outcome(name, [b * factor for b in budgets], own, _unmatched(own, actual), _unmatched(actual, own))
        for name, factor, own in [
            ("Stricter", STRICTER, stricter),
            ("As set", 1, actual),
            ("Laxer", LAXER, laxer),
        ]
    ]


def _about_use(alarms: Iterable[Alarm]) -> list[Alarm]:
    return [alarm for alarm in alarms if not alarm.kind.is_meter_fault]


def _unmatched(alarms: Sequence[Alarm], others: Sequence[Alarm]) -> list[Alarm]:
    """The same fault has another id if it is raised an hour later, so alarms are matched by their times."""
    return [alarm for alarm in alarms if not any(_overlap(alarm, other) for other in others)]


def _overlap(one: Alarm, other: Alarm) -> bool:
    is_at_once = one.onset < (other.cleared or inf) and other.onset < (one.cleared or inf)
    return is_at_once and one.meter == other.meter
