"""A site's waste, in measures that can be set beside another site's."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from loadvane.alarms.alarm import Alarm
from loadvane.alarms.waste import Waste, is_waste, waste_of
from loadvane.clock import DAY
from loadvane.config.alarm_checks import units_in
from loadvane.config.alarms import Tariff
from loadvane.report.assessment import judged
from loadvane.report.findings import Group, ranked
from loadvane.report.page import SiteReport
from loadvane.report.record import Record

ENERGY = "kWh"
LEAST_JUDGED = DAY


@dataclass(frozen=True)
class Scorecard:
    """A rate is for each day on which its meter could be judged, so gaps and short files do not flatter."""

    timezone: str
    start: int
    end: int
    days: float  # of the meter that was judged for longest
    waste: Waste  # with all energy in kWh
    kwh_a_day: float | None  # None without a meter of energy
    cost_a_day: float | None  # None unless every meter has a tariff, in one currency
    currency: str | None
    share: float  # of the energy used; without any, the largest among the other units
    spells: int
    meter_faults: int
    largest: Alarm | None


class _Meter(NamedTuple):
    unit: str
    wasted: float
    used: float
    cost: float
    currency: str | None
    days: float
    alarms: list[Alarm]


def scorecard(site: SiteReport, tariffs: Mapping[str, Tariff]) -> Scorecard | None:
    """None if no meter could be judged, which is not the same as no waste."""
    measured = (_measure(record, site.start, tariffs) for record in site.meters if not _repeats(record))
    meters = [meter for meter in measured if meter.days >= LEAST_JUDGED / DAY]
    if not meters:
        return None
    by_unit: defaultdict[str, list[_Meter]] = defaultdict(list)
    for meter in meters:
        by_unit[meter.unit].append(meter)
    alarms, groups = [alarm for meter in meters for alarm in meter.alarms], ranked(site.findings)
    amounts = {unit: total for unit, alike in by_unit.items() if (total := sum(m.wasted for m in alike))}
    energy, currencies = by_unit.get(ENERGY), {meter.currency for meter in meters}
    currency = currencies.pop() if len(currencies) == 1 else None
    return Scorecard(
        site.timezone,
        site.start,
        site.end,
        days=max(meter.days for meter in meters),
        waste=Waste(waste_of(alarms).costs, amounts),
        kwh_a_day=sum(meter.wasted / meter.days for meter in energy) if energy else None,
        cost_a_day=sum(meter.cost / meter.days for meter in meters) if currency else None,
        currency=currency,
        share=_share(energy) if energy else max(map(_share, by_unit.values())),
        spells=len(alarms),
        meter_faults=len(groups[Group.FAULT]),
        largest=next((found.alarm for found in groups[Group.ABOVE] if found.alarm in alarms), None),
    )


def _repeats(record: Record) -> bool:
    """Whether it is a virtual meter that is made of others which are counted already."""
    return any((term := record.site.point(name)) and term.is_meter for name in record.point.add)


def _measure(record: Record, start: int, tariffs: Mapping[str, Tariff]) -> _Meter:
    measure, alarms = record.measure, list(filter(is_waste, record.alarms))
    # An alarm's excess counts from its onset, and so must the days.
    is_judged = judged(record, min([start, *(alarm.onset for alarm in alarms)]))
    # Unsigned, or a net meter's exports would cancel its imports.
    rates = record.table["reading"][is_judged.index[is_judged]].abs()
    tariff = tariffs.get(record.point.alarms.tariff or record.site.alarms.tariff or "")
    waste, kwh = waste_of(alarms), units_in(measure.amount_unit, ENERGY)
    return _Meter(
        unit=ENERGY if kwh else measure.amount_unit,
        wasted=(kwh or 1) * sum(waste.amounts.values()),
        used=(kwh or 1) * measure.amount(float(rates.sum())) / measure.rate(1.0),
        cost=sum(waste.costs.values()),
        currency=tariff.currency if tariff and units_in(measure.amount_unit, tariff.unit) else None,
        days=len(rates) * record.site.grid.step / DAY,
        alarms=alarms,
    )


def _share(alike: list[_Meter]) -> float:
    wasted, used = sum(meter.wasted for meter in alike), sum(meter.used for meter in alike)
    # A meter that exports less than normal can be further above it than all that it reads.
    return wasted / max(used, wasted) if wasted else 0.0
