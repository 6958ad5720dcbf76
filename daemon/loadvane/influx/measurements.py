"""What each measurement holds, read from the store a page at a time."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

import msgspec
import pandas as pd

from loadvane.clock import HOUR, MINUTE
from loadvane.influx.lines import line, series_key
from loadvane.store.alarms import events_after
from loadvane.store.database import Database
from loadvane.store.forecasts import MODELS, forecasts_between
from loadvane.store.readings import values_between
from loadvane.store.spool import Measurement, Unsent
from loadvane.store.steps import step_frame, step_rows
from loadvane_models.series.grid import Grid

_SHORTEST_STEP = 15 * MINUTE
_CACHED_SERIES = 50_000
_ALARM_LINE_WEIGHT = 10  # it is about as long as this many readings
_ALARM_FIGURES = ("excess", "unit", "amount", "amount_unit", "cost", "currency", "co2_kg")
# Each model is a series of its own. So the expectation, which is known a step later, overwrites nothing.
_MODEL_FIELDS = {
    "blend": {"forecast": "blend", "lower": "lower", "upper": "upper"},
    "ga_tcn": {"forecast": "ga_tcn"},
    "cluster_ensemble": {"forecast": "cluster_ensemble"},
    "profile": {"forecast": "profile"},
    "expectation": {"forecast": "expected", "lower": "expected_lower", "upper": "expected_upper"},
}


class Line(msgspec.Struct, gc=False):
    time: int
    text: str
    source: Unsent
    position: int  # within the source's range


class Page(msgspec.Struct):
    lines: list[Line]
    rest: int  # where the rest of the range starts


def read_page(db: Database, unsent: Unsent, size: int) -> Page:
    """The start of the range, in about `size` lines at most."""
    return _READERS[unsent.measurement](db, unsent, size)


def _telemetry(db: Database, unsent: Unsent, size: int) -> Page:
    values = values_between(db, unsent.point, unsent.first, unsent.last + 1, size)
    series = _telemetry_series(unsent.site, unsent.name)
    # Nearly all lines are these, and `line` would take several times as long over their one finite float.
    lines = [Line(time, f"{series} value={value!r} {time}", unsent, time) for time, value in values]
    return Page(lines, 1 + (values[-1][0] if len(values) == size else unsent.last))


@lru_cache(_CACHED_SERIES)
def _telemetry_series(site: str, point: str) -> str:
    return series_key("telemetry", site=site, point=point)


def _steps(db: Database, unsent: Unsent, size: int) -> Page:
    end = _end_of_page(unsent, size)
    series = series_key("steps", site=unsent.site, point=unsent.name)
    lines = [
        Line(time, text, unsent, time)
        for time, value, completeness, estimated in step_rows(db, unsent.point, unsent.first, end).tolist()
        if (
            text := line(series, {"value": value, "completeness": completeness, "estimated": estimated}, time)
        )
    ]
    return Page(lines, end)


def _forecasts(db: Database, unsent: Unsent, size: int) -> Page:
    end = _end_of_page(unsent, size // (len(_MODEL_FIELDS) + len(MODELS)) + 1)
    forecasts = forecasts_between(db, unsent.point, unsent.first, end)
    by_model = (_table_lines(unsent, forecasts, own, model=model) for model, own in _MODEL_FIELDS.items())
    return Page([*(line for lines in by_model for line in lines), *_scores(db, unsent, forecasts, end)], end)


def _scores(db: Database, unsent: Unsent, forecasts: pd.DataFrame, end: int) -> Iterator[Line]:
    """Each forecast against its step, because InfluxQL cannot join the two."""
    grid = Grid(_SHORTEST_STEP)  # which holds the steps of any site
    steps = step_frame(db, [unsent.point], grid, grid.floor(unsent.first) - HOUR, end).iloc[:, 0]
    last_value = steps.ffill(limit=HOUR // _SHORTEST_STEP - 1).shift()
    table = forecasts.assign(reading=steps, last_value_error=(steps - last_value).abs())
    table["within_band"] = table["reading"].between(table["lower"], table["upper"])
    for model in MODELS:
        scores = table.assign(error=(table[model] - table["reading"]).abs()).dropna(subset="error")
        fields = ("error", "last_value_error", *(["within_band"] if model == "blend" else []))
        yield from _table_lines(unsent, scores, {name: name for name in fields}, "scores", model=model)


def _alarms(db: Database, unsent: Unsent, size: int) -> Page:
    end = min(unsent.last + 1, unsent.first + size // _ALARM_LINE_WEIGHT + 1)
    lines = []
    for sequence, _, _, event in events_after(db, unsent.first - 1, end - unsent.first):
        alarm, figures = event.alarm, event.alarm.figures
        # The id and the event are tags, so that two at the same time are both kept.
        series = series_key(
            "alarms", site=alarm.site, point=alarm.meter, kind=alarm.kind, event=event.name, id=alarm.id
        )
        fields = {name: getattr(alarm, name) for name in ("title", "message", "severity", "status", "onset")}
        fields |= {name: getattr(figures, name) for name in _ALARM_FIGURES}
        if sequence < end and (text := line(series, fields, event.time)):
            lines.append(Line(event.time, text, unsent, sequence))
    return Page(lines, end)


def _end_of_page(unsent: Unsent, rows: int) -> int:
    return min(unsent.last + 1, unsent.first + rows * _SHORTEST_STEP)


def _table_lines(
    unsent: Unsent, table: pd.DataFrame, columns: Mapping[str, str], measurement: str = "", **tags: str
) -> Iterator[Line]:
    series = series_key(measurement or unsent.measurement, site=unsent.site, point=unsent.name, **tags)
    times = table.index.to_numpy("datetime64[ms]").astype("int64").tolist()
    for time, *values in zip(times, *(table[column].tolist() for column in columns.values()), strict=True):
        if text := line(series, dict(zip(columns, values, strict=True)), time):
            yield Line(time, text, unsent, time)


_READERS: dict[Measurement, Callable[[Database, Unsent, int], Page]] = {
    "telemetry": _telemetry,
    "steps": _steps,
    "forecasts": _forecasts,
    "alarms": _alarms,
}
