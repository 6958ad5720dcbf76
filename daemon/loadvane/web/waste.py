"""What was used above normal in alarms, this month."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from loadvane.alarms.alarm import Alarm, State
from loadvane.clock import local
from loadvane.store.standings import Standing
from loadvane.web.times import midnight
from loadvane_models.detect.conditions import Kind


@dataclass(frozen=True)
class Waste:
    """Totals by currency, and by unit. Meters without a tariff count in `amounts` only."""

    costs: dict[str, float] = field(default_factory=dict)
    amounts: dict[str, float] = field(default_factory=dict)


def month_start(now: int, timezone: str) -> int:
    return midnight(local(now, timezone).date().replace(day=1), timezone)


def waste_since(
    alarms: Iterable[Alarm], starts: Mapping[str, int], standings: Mapping[int, Standing]
) -> Waste:
    """`starts` is by site. An alarm that began earlier counts by the share of its time that came after."""
    costs: dict[str, float] = defaultdict(float)
    amounts: dict[str, float] = defaultdict(float)
    for alarm in alarms:
        figures, start = alarm.figures, starts[alarm.site]
        # A limit says nothing of what is normal, and the same excess may be in another alarm.
        if alarm.state is State.DISMISSED or alarm.kind is Kind.LIMIT or (figures.amount or 0) <= 0:
            continue
        standing = standings.get(alarm.point or 0)
        end = min(filter(None, [alarm.ended, standing and standing.judged_until]), default=alarm.raised)
        if alarm.onset < start >= end:
            continue
        share = 1.0 if alarm.onset >= start else (end - start) / (end - alarm.onset)
        amounts[figures.amount_unit] += share * (figures.amount or 0)
        if figures.cost and figures.currency:
            costs[figures.currency] += share * figures.cost
    return Waste(dict(costs), dict(amounts))
