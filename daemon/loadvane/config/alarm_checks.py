"""Check that tariffs, floors and routes suit the sites and meters that they are for."""

from collections.abc import Mapping

from loadvane.config.alarms import MeterAlarms, Tariff
from loadvane.config.notify import Route
from loadvane.config.point import PointKind
from loadvane.config.site import Site
from loadvane.units import UnitError, convert


def units_in(source: str, target: str) -> float | None:
    """How many of `target` make one `source`; None if they do not measure the same thing."""
    try:
        return 1.0 if source == target else float(convert(1.0, source, target))
    except UnitError:
        return None


def is_metered(site: Site, name: str) -> bool:
    """Whether that is a meter or a sub-meter, and so can have alarms."""
    point = site.point(name)
    return point is not None and point.kind is not PointKind.SENSOR


def check_route(name: str, route: Route, sites: Mapping[str, Site]) -> None:
    for site in route.sites:
        if site not in sites:
            raise ValueError(f'notify.routes.{name}.sites names "{site}"; the sites are: {", ".join(sites)}')
    for meter in route.meters:
        if not any(is_metered(sites[site], meter) for site in route.sites or sites):
            raise ValueError(f'notify.routes.{name}.meters names "{meter}", which none of its sites has')


def check_tariffs(site_name: str, site: Site, tariffs: Mapping[str, Tariff]) -> None:
    tables = {f"sites.{site_name}.points.{name}.alarms": point for name, point in site.points.items()}
    named = {f"sites.{site_name}.alarms": site.alarms.tariff} | {
        k: p.alarms.tariff for k, p in tables.items()
    }
    for key, name in named.items():
        if name is not None and name not in tariffs:
            raise ValueError(f'{key}.tariff names "{name}"; add a [tariffs.{name}] table')
    if site.alarms.floor_cost_per_day is not None and not any(named.values()):
        raise ValueError(f"sites.{site_name}.alarms.floor_cost_per_day needs a tariff")
    for key, point in tables.items():
        own = point.alarms
        if own == MeterAlarms():
            continue
        if not point.is_meter and (idle := sorted(own.model_fields_set - {"maintenance"})):
            role = "sensor" if point.kind is PointKind.SENSOR else "sub-meter"
            raise ValueError(f"{key}.{idle[0]} does nothing for a {role}; only meters are judged")
        measure, tariff = point.measure(site.step), tariffs.get(own.tariff or site.alarms.tariff or "")
        is_priced = tariff and units_in(measure.amount_unit, tariff.unit)
        if own.tariff and tariff and not is_priced:
            raise ValueError(f'{key}.tariff is priced by the {tariff.unit}, but its unit is "{point.unit}"')
        if own.floor_cost_per_day is not None and not is_priced:
            raise ValueError(f"{key}.floor_cost_per_day needs a tariff that suits the meter's unit")
        if own.floor_kw is not None and not units_in(measure.rate_unit, "kW"):
            raise ValueError(f'{key}.floor_kw does not suit the unit "{point.unit}"; use floor')
