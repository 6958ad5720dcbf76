"""Write readings, steps, forecasts and alarms as CSV."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from loadvane.alarms.alarm import Alarm, alarm_record
from loadvane.config.settings import Settings
from loadvane.files.layout import EXPORTED_READINGS
from loadvane.files.options import FileError
from loadvane.store.alarms import find_alarms
from loadvane.store.database import Database
from loadvane.store.forecasts import forecasts_between
from loadvane.store.points import points_of
from loadvane.store.readings import readings_between
from loadvane.store.steps import LATEST, steps_between
from loadvane_models.detect.conditions import Kind

_MODELS = ("ga_tcn", "cluster_ensemble", "blend")
_PAGE = 200_000
_ANY_ALARM = Alarm(id="", site="", meter="", point=None, key="", kind=next(iter(Kind)), onset=0, raised=0)


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise FileError(f"Cannot write to {error.filename or folder}: {error.strerror}.") from None


def write_readings(
    db: Database,
    settings: Settings,
    site_names: Sequence[str],
    path: Path,
    start: int,
    end: int = LATEST,
    only: int | None = None,
) -> None:
    with _table(path, EXPORTED_READINGS) as table:
        for point, site, name, unit in _points(db, settings, site_names):
            since = start
            while only in (None, point) and len(readings := readings_between(db, point, since, end, _PAGE)):
                since = int(readings["time"][-1]) + 1
                readings = readings[~np.isnan(readings["value"])]
                times = _iso(readings["time"].astype("datetime64[ms]"), "ms")
                values, spans, flags = (readings[field].tolist() for field in ("value", "span", "flags"))
                table.writerows(zip(times, repeat(name), values, repeat(unit), repeat(site), spans, flags))


def write_steps(db: Database, settings: Settings, site_names: Sequence[str], path: Path, start: int) -> None:
    with _table(path, ("time", "point", "value", "unit", "site", "completeness", "estimated")) as table:
        for point, site, name, unit in _points(db, settings, site_names):
            steps = steps_between(db, point, start, LATEST).dropna(subset="value")
            quality = _numbers(steps["completeness"]), steps["estimated"].astype(int).tolist()
            values = _numbers(steps["value"])
            table.writerows(zip(_times(steps), repeat(name), values, repeat(unit), repeat(site), *quality))


def write_forecasts(
    db: Database, settings: Settings, site_names: Sequence[str], path: Path, start: int
) -> None:
    """Only `blend` has an interval."""
    with _table(path, ("time", "meter", "model", "forecast", "lower", "upper", "unit", "site")) as table:
        for point, site, name, unit in _points(db, settings, site_names):
            forecasts = forecasts_between(db, point, start, LATEST)
            for model in _MODELS:
                made = forecasts.dropna(subset=model)
                bounds = (
                    _numbers(made[end]) if model == "blend" else repeat("") for end in ("lower", "upper")
                )
                columns = (
                    repeat(name),
                    repeat(model),
                    _numbers(made[model]),
                    *bounds,
                    repeat(unit),
                    repeat(site),
                )
                table.writerows(zip(_times(made), *columns, strict=False))


def write_alarms(db: Database, settings: Settings, site_names: Sequence[str], path: Path, start: int) -> None:
    alarms = find_alarms(db, sites=site_names, since=start)
    records = (alarm_record(alarm) | {"parts": "; ".join(alarm.figures.parts)} for alarm in alarms)
    write_table(path, alarm_record(_ANY_ALARM), (record.values() for record in records))


def write_table(
    path: Path, headings: Iterable[str], rows: Iterable[Iterable[object]], encoding: str = "utf-8"
) -> None:
    with _table(path, map(_as_text, headings), encoding) as table:
        table.writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def write_rows(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """With six digits of each number. A table without rows is removed, as it would be an earlier run's."""
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    if rows:
        cells = ([_rounded(row.get(heading)) for heading in headings] for row in rows)
        write_table(path, headings, cells, "utf-8-sig")  # without the mark, Excel garbles £ and ü
    else:
        path.unlink(missing_ok=True)


def _rounded(cell: object) -> object:
    if isinstance(cell, float):
        return float(f"{cell:.6g}") if np.isfinite(cell) else None
    return cell


@contextmanager
def _table(path: Path, headings: Iterable[str], encoding: str = "utf-8") -> Iterator[Any]:
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(headings)
        yield writer


def _points(
    db: Database, settings: Settings, site_names: Sequence[str]
) -> Iterator[tuple[int, str, str, str]]:
    """Each point's id, and its site, name and unit as cells. One that has left the settings has no unit."""
    for site in site_names:
        for stored in points_of(db, site):
            point = settings.sites[site].point(stored.name)
            yield stored.id, _as_text(site), _as_text(stored.name), _as_text(point.unit if point else "")


def _as_text(cell: str) -> str:
    """So that a spreadsheet does not run it as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _iso(times: Any, unit: Any) -> list[str]:
    return list(np.datetime_as_string(times, unit, "UTC").tolist())


def _times(table: pd.DataFrame) -> list[str]:
    return _iso(pd.DatetimeIndex(table.index).tz_localize(None).to_numpy(), "s")


def _numbers(values: Iterable[float]) -> list[str]:
    return ["" if isnan(value) else f"{value:.12g}" for value in values]
