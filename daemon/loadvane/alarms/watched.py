"""What the lifecycle and the wording need to know of one point, gathered from the settings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple

from loadvane.alarms.cost import Pricing
from loadvane.clock import MINUTE, on_site_clock
from loadvane.config.alarm_checks import units_in
from loadvane.config.alarms import MeterAlarms, SiteAlarms, Window
from loadvane.config.point import Point
from loadvane.config.settings import Settings
from loadvane.config.site import Site
from loadvane.units import Measure
from loadvane_models.detect.conditions import Policy


class Part(NamedTuple):
    name: str
    label: str
    maintenance: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Watched:
    site: str
    timezone: str
    step: int
    label: str
    measure: Measure
    meter: str = ""  # empty for the site itself
    point: int | None = None
    is_input: bool = False  # a sub-meter or a sensor
    parent: str | None = None
    policy: Policy = field(default_factory=Policy)
    pricing: Pricing | None = None
    kilowatts: float | None = None  # in one of its rate units, if it measures energy
    parts: Mapping[str, Part] = field(default_factory=dict)  # by the comparator's key
    maintenance: tuple[tuple[int, int], ...] = ()

    def part(self, key: str) -> Part:
        return self.parts.get(key) or Part(key, "A sub-meter")


def watched(
    settings: Settings, site_name: str, point_name: str, point_id: int, names: Mapping[str, str]
) -> Watched:
    """`names` has the name of each of the site's points, by its key: its id as text."""
    site = settings.sites[site_name]
    point = site.point(point_name)
    assert point is not None, f"{point_name} is not in the settings"
    measure = point.measure(site.step)
    tariff = settings.tariffs.get(point.alarms.tariff or site.alarms.tariff or "")
    units = units_in(measure.amount_unit, tariff.unit) if tariff else None
    pricing = Pricing(tariff, site.timezone, units) if tariff and units else None
    kilowatts = units_in(measure.rate_unit, "kW")
    label, windows = point.label or point_name, site.alarms.maintenance + point.alarms.maintenance
    if point.part_of and (parent := site.point(point.part_of)):
        label += f" (part of {parent.label or point.part_of})"
        windows += parent.alarms.maintenance
    others = ((key, name, site.point(name)) for key, name in names.items())
    return Watched(
        site=site_name,
        timezone=site.timezone,
        step=site.grid.step,
        label=label,
        measure=measure,
        meter=point_name,
        point=point_id,
        is_input=not point.is_meter,
        parent=point.part_of,
        policy=_policy(site, point_name, point, pricing, kilowatts),
        pricing=pricing,
        kilowatts=kilowatts,
        parts={
            key: Part(name, other.label or name, _spans(other.alarms.maintenance, site.timezone))
            for key, name, other in others
            if other and other.part_of
        },
        maintenance=_spans(windows, site.timezone),
    )


def watched_site(settings: Settings, site_name: str) -> Watched:
    site = settings.sites[site_name]
    measure = Measure("", True, site.step / timedelta(hours=1))
    maintenance = _spans(site.alarms.maintenance, site.timezone)
    return Watched(
        site_name, site.timezone, site.grid.step, site.label or site_name, measure, maintenance=maintenance
    )


def _spans(windows: Iterable[Window], timezone: str) -> tuple[tuple[int, int], ...]:
    return tuple((on_site_clock(w.start, timezone), on_site_clock(w.end, timezone)) for w in windows)


def _policy(site: Site, name: str, point: Point, pricing: Pricing | None, kilowatts: float | None) -> Policy:
    own, measure = point.alarms, point.measure(site.step)

    def per_step(rate: float | None) -> float | None:
        return None if rate is None else rate / measure.rate(1.0)

    def floors(alarms: MeterAlarms | SiteAlarms) -> list[float]:
        rates = [own.floor] if alarms is own and own.floor is not None else []
        if alarms.floor_kw is not None and kilowatts:
            rates.append(alarms.floor_kw / kilowatts)
        if alarms.floor_cost_per_day is not None and pricing and pricing.usual_price > 0:
            step_cost = alarms.floor_cost_per_day * (site.step / timedelta(days=1))
            rates.append(measure.rate(step_cost / pricing.usual_price / measure.amount(1.0)))
        return rates

    budget = own.false_alarms_per_month or site.alarms.false_alarms_per_month
    return Policy(
        step_minutes=site.grid.step // MINUTE,
        false_alarms_per_month=budget or Policy().false_alarms_per_month,
        floor=per_step(max(floors(own) or floors(site.alarms), default=None)),
        low_limit=per_step(own.low_limit),
        high_limit=per_step(own.high_limit),
        lasting_after_days=site.alarms.lasting_after / timedelta(days=1),
        is_water=_looks_like_water(f"{name} {point.label}", measure) if own.water is None else own.water,
        reports_on_change=point.on_change,
    )


def _looks_like_water(names: str, measure: Measure) -> bool:
    # The unit alone will not do, because gas is counted in cubic metres too. Chilled water only circulates.
    names = names.lower()
    is_volume = units_in(measure.amount_unit, "m3") is not None
    is_circuit = any(word in names for word in ("chilled", "heating", "condenser", "gas"))
    return "water" in names and not is_circuit and (is_volume or not measure.unit)
