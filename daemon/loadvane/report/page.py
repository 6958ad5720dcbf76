"""Gather what the report says, and write it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from math import floor, isfinite, log10
from pathlib import Path

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from loadvane.alarms import wording
from loadvane.alarms.alarm import Alarm, State
from loadvane.alarms.waste import waste_of
from loadvane.clock import local, millis
from loadvane.config.settings import Settings
from loadvane.errors import LoadvaneError
from loadvane.report import assessment, charts
from loadvane.report.findings import LEAD_IN, Finding, Group, ranked
from loadvane.report.record import Record, load_record
from loadvane.report.sensitivity import Outcome, outcomes
from loadvane.store.alarms import find_alarms
from loadvane.store.database import Database
from loadvane.store.points import points_of
from loadvane.store.problems import Problem, recent_problems
from loadvane.store.spool import stored_range
from loadvane_models.detect.conditions import Kind


class ReportError(LoadvaneError):
    """The report cannot be written."""


@dataclass(frozen=True)
class SiteReport:
    timezone: str
    start: int
    end: int
    records: list[Record]
    findings: list[Finding]
    problems: list[Problem]
    sensitivities: list[Outcome]

    @property
    def meters(self) -> list[Record]:
        return [record for record in self.records if record.point.is_meter]

    @property
    def has_weather(self) -> bool:
        return any(record.site.weather for record in self.records)


def write_report(
    db: Database, settings: Settings, site_name: str, path: Path, start: int, title: str
) -> SiteReport | None:
    """Cover the site's steps from `start` on. Gives None if there are none."""
    site = _gather(db, settings, site_name, start)
    groups = ranked(site.findings if site else ())
    costs, amounts = _totals(finding.alarm for finding in groups[Group.ABOVE])
    write_page(path, "report.html", title=title, site=site, groups=groups, costs=costs, amounts=amounts)
    return site


def write_page(path: Path, template: str, **context: object) -> None:
    stream = environment().get_template(template).generate(**context)
    try:
        with path.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(stream)
    except OSError as error:
        raise ReportError(f"Cannot write {path}: {error.strerror}.") from None


def _gather(db: Database, settings: Settings, name: str, since: int) -> SiteReport | None:
    site = settings.sites[name]
    points = [(stored, point) for stored in points_of(db, name) if (point := site.point(stored.name))]
    ranges = [
        span for stored, point in points if point.is_meter and (span := stored_range(db, "steps", stored.id))
    ]
    first = min((first for first, _ in ranges), default=0)
    end = max((last + site.grid.step for _, last in ranges), default=0)
    start = site.grid.ceil(max(first, since))
    if start >= end:
        return None
    found = find_alarms(db, sites=[name], since=start)
    alarms = [a for a in found if a.state is not State.DISMISSED and a.kind is not Kind.HEALTH]
    earliest = max(first, min([start, *(alarm.onset for alarm in alarms)]) - LEAD_IN)
    records = {own.name: load_record(db, site, own, point, earliest, end, alarms) for own, point in points}
    findings = [Finding(a, records.get(a.part or a.meter), site.timezone, end) for a in alarms]
    problems = [problem for problem in recent_problems(db) if problem.subject.startswith(f"{name}/")]
    others = outcomes(db, settings, name, start, alarms)
    return SiteReport(site.timezone, start, end, list(records.values()), findings, problems, others)


def _totals(alarms: Iterable[Alarm]) -> tuple[list[str], list[str]]:
    """Their waste: its costs by currency, and its amounts by unit."""
    waste = waste_of(alarms)
    return (
        [wording.money(total, currency) for currency, total in waste.costs.items()],
        [wording.quantity(total, unit) for unit, total in waste.amounts.items()],
    )


def environment() -> Environment:
    jinja = Environment(
        loader=PackageLoader("loadvane.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals |= {
        "assessment": assessment,
        "charts": charts,
        "wording": wording,
        "totals": _totals,
        "version": version("loadvane"),
        "asset": partial(_verbatim, "loadvane.report", "assets"),
        "plotly_script": partial(_verbatim, "plotly", "package_data", "plotly.min.js"),
    }
    jinja.filters |= {"day": _day, "moment": _moment}
    jinja.filters |= {"fixed": _fixed, "digits": _digits, "millis": millis}
    jinja.filters |= {"duration": wording.duration, "percent": percent, "script_json": _script_json}
    return jinja


def _verbatim(package: str, folder: str, name: str) -> Markup:
    return Markup((files(package) / folder / name).read_text(encoding="utf-8"))


def _script_json(value: object) -> Markup:
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))


def _day(time: int, timezone: str) -> str:
    moment = local(time, timezone)
    return f"{moment.day} {moment:%b %Y}"


def _moment(time: int, timezone: str) -> str:
    moment = local(time, timezone)
    return f"{moment:%a} {_day(time, timezone)}, {moment:%H:%M}"


def percent(share: float | None) -> str:
    if share is None:
        return "\N{EN DASH}"
    # Rounding must not make a little into none, or nearly all into all.
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1\xa0%" if share < 0.5 else ">99.9\xa0%"
    is_fine = 0 < share < 0.1 or 0.99 < share < 1
    return f"{f'{100 * share:.1f}' if is_fine else wording.number(100 * share)}\xa0%"


def _fixed(value: float | None, places: int = 2) -> str:
    return f"{value:,.{places}f}" if value is not None and isfinite(value) else "\N{EN DASH}"


def _digits(value: float, like: float) -> str:
    """With the decimals that give `like` three digits, so that a column lines up."""
    return _fixed(value, min(max(2 - floor(log10(abs(like) or 1)), 0), 8))
