"""Plotly figures as plain dictionaries, which assets/charts.js draws.

A figure's `times` stand in for the `x` of every trace that has none. They are on the site's clock. Colours
are CSS variables, so that one figure suits light and dark.
"""

from collections.abc import Sequence
from copy import deepcopy
from html import escape
from math import floor, isnan, log10
from typing import Any

import numpy as np
import pandas as pd

from loadvane.alarms.alarm import Alarm
from loadvane.alarms.wording import quantity
from loadvane.clock import DAY, local
from loadvane.report.record import Record
from loadvane_models.detect.conditions import Kind

Figure = dict[str, Any]
Trace = dict[str, Any]

DETAIL_DAYS = 14
_LINES = {
    "reading": {"name": "Reading", "line": {"color": "var(--reading)", "width": 1.6}},
    "estimate": {
        "name": "Estimated over a gap",
        "line": {"color": "var(--muted)", "width": 1.6, "dash": "dot"},
    },
    "blend": {"name": "Forecast", "line": {"color": "var(--forecast)", "width": 1.2}},
    "expected": {"name": "Normal", "line": {"color": "var(--normal)", "width": 1.4, "dash": "4px,2px"}},
}
AXIS: dict[str, Any] = {"gridcolor": "var(--grid)", "zerolinecolor": "var(--grid)", "automargin": True}
LAYOUT: dict[str, Any] = {
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "reversed"}
    | {"font": {"size": 11}},
    "showlegend": True,
    "hovermode": "x unified",
    "hoverlabel": {"bgcolor": "var(--card)", "bordercolor": "var(--grid)"},
    "font": {"family": "var(--font)", "size": 12, "color": "var(--muted)"},
    "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
    "paper_bgcolor": "var(--card)",
    "plot_bgcolor": "var(--card)",
}
_TICK_FORMATS = [
    {"dtickrange": [None, DAY - 1], "value": "%H:%M\n%a %-d %b"},
    {"dtickrange": [DAY, 27 * DAY], "value": "%-d %b\n%Y"},
    {"dtickrange": [27 * DAY, None], "value": "%b\n%Y"},
]
_BANDS = {
    "blend": ("lower", "upper", "90 % band", "var(--forecast-band)"),
    "expected": ("expected_lower", "expected_upper", "Normal range", "var(--normal-band)"),
}


def alarm_chart(record: Record, alarm: Alarm, start: int, end: int) -> Figure:
    """The readings around an alarm, against normal. The forecast soon follows a fault, and would hide it."""
    is_brief = alarm.kind is Kind.SUDDEN and (alarm.cleared or end) - alarm.onset <= DAY
    chart = step_chart(record, start, end, ["expected", "blend"] if is_brief else ["expected"], [alarm])
    return with_lasting_changes(chart, record, [alarm], end)


def with_lasting_changes(chart: Figure, record: Record, alarms: Sequence[Alarm], end: int) -> Figure:
    """Normal has moved to the new level by then, so only the shading shows that they go on."""
    spans = [(a.cleared, a.ended or end) for a in alarms if a.cleared and a.cleared != a.ended]
    for number, span in enumerate(spans):
        shape = _shade(record, *span, "Lasting change", "lasting")
        chart["layout"]["shapes"].append(shape | {"showlegend": not number})
    return chart


def detail_chart(record: Record, start: int, end: int) -> Figure:
    """Every step against both references. It opens on the last days, and can be moved."""
    chart = step_chart(record, start, end, ["blend", "expected"], record.alarms)
    chart["layout"]["xaxis"]["range"][0] = wall_time(record, max(start, end - DETAIL_DAYS * DAY))
    return chart


def overview_chart(record: Record, start: int, end: int) -> Figure:
    """Each day's mean reading, and what was normal for the same steps."""
    table = record.on_scale.loc[record.during(start, end), ["reading", "expected"]]
    table = table.where(table["reading"].notna(), axis=0)
    daily = table.groupby(wall_times(record, table).normalize()).mean()
    times = as_text(pd.DatetimeIndex(daily.index) + pd.Timedelta(hours=12))
    y_range = range_of(daily)
    traces = [line(record, daily, column) for column in ("expected", "reading") if daily[column].count()]
    chart = figure(record, times, traces, (start, end), y_range, record.alarms)
    chart["layout"]["xaxis"] |= {"hoverformat": "%a %-d %b %Y", "fixedrange": True}
    return chart


def step_chart(
    record: Record, start: int, end: int, references: Sequence[str], alarms: Sequence[Alarm]
) -> Figure:
    shown = record.during(start, end)
    table = record.on_scale[shown]
    *edges, band_name, band_colour = _BANDS[references[0]]
    bounds = record.table.loc[shown, edges].clip(*record.scale)
    columns = [column for column in (*reversed(references), "estimate", "reading") if table[column].count()]
    y_range = range_of(table[columns])
    times = as_text(wall_times(record, table))
    traces = band(bounds, band_name, band_colour) + [line(record, table, name) for name in columns]

    readings = record.table["reading"][shown].to_numpy()
    (wild,) = np.nonzero(~np.isnan(readings) & table["reading"].isna().to_numpy())
    if len(wild):
        traces.append(off_scale(record, [times[row] for row in wild], readings[wild].tolist(), y_range))
    return figure(record, times, traces, (start, end), y_range, alarms)


def line(record: Record, table: pd.DataFrame, column: str) -> Trace:
    known = table[column].notna()
    # A value between two gaps has no line to stand on.
    is_alone = known & ~known.shift(1, fill_value=False) & ~known.shift(-1, fill_value=False)
    dots = {"mode": "lines+markers", "marker": {"size": (4 * is_alone).tolist(), "line": {"width": 0}}}
    return _LINES[column] | {
        "y": rounded(table[column]),
        "hovertemplate": f"%{{y:,.4~r}} {plain(record.unit)}",
        **(dots if column == "reading" and is_alone.any() else {"mode": "lines"}),
    }


def band(bounds: pd.DataFrame, name: str, colour: str) -> list[Trace]:
    if not bounds.notna().all(axis=1).any():
        return []
    # Plotly fills straight across a gap, so the band is pinched to nothing there instead.
    lower, upper = (bounds.where(bounds.notna().all(axis=1), axis=0)[column] for column in bounds)
    edge = {"mode": "lines", "line": {"width": 0}, "hoverinfo": "skip", "legendgroup": name}
    middle = ((lower + upper) / 2).interpolate(limit_direction="both")
    return [
        edge | {"y": rounded(lower.fillna(middle)), "showlegend": False},
        edge | {"y": rounded(upper.fillna(middle)), "name": name, "fill": "tonexty", "fillcolor": colour},
    ]


def off_scale(record: Record, times: list[str], values: list[float], y_range: list[float]) -> Trace:
    is_high = [value > y_range[1] for value in values]
    return {
        "name": "Off the scale",
        "mode": "markers",
        "x": times,
        "y": [y_range[high] for high in is_high],
        "text": [plain(quantity(value, record.unit)) for value in values],
        "hovertemplate": "%{text}",
        "marker": {"symbol": [f"triangle-{'up' if high else 'down'}" for high in is_high], "size": 9}
        | {"color": "var(--alarm)"},
        "cliponaxis": False,
    }


def figure(
    record: Record,
    times: list[str],
    traces: list[Trace],
    period: tuple[int, int],
    y_range: list[float],
    alarms: Sequence[Alarm],
) -> Figure:
    layout = deepcopy(LAYOUT) | {
        "xaxis": AXIS
        | {"type": "date", "range": [wall_time(record, time) for time in period]}
        | {"hoverformat": "%a %-d %b %Y, %H:%M", "tickformatstops": _TICK_FORMATS, "tickangle": 0},
        "yaxis": AXIS
        | {"range": y_range, "fixedrange": True, "title": {"text": plain(record.unit), "standoff": 6}}
        | {"exponentformat": "none", "separatethousands": True},
        "shapes": _shading(record, alarms, period[1]),
    }
    return {"times": times, "data": traces, "layout": layout}


def _shading(record: Record, alarms: Sequence[Alarm], end: int) -> list[dict[str, Any]]:
    shapes: list[dict[str, Any]] = []
    for alarm in alarms:
        name, colour = ("Meter fault", "fault") if alarm.kind.is_meter_fault else ("Alarm", "alarm")
        shape = _shade(record, alarm.onset, alarm.cleared or end, name, colour)
        shapes.append(shape | {"showlegend": all(other["name"] != name for other in shapes)})
    return shapes


def _shade(record: Record, start: int, end: int, name: str, colour: str) -> dict[str, Any]:
    return {
        "type": "rect",
        "name": name,
        "legendgroup": name,
        "layer": "below",
        "x0": wall_time(record, start),
        "x1": wall_time(record, end),
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": f"var(--{colour}-band)",
        # The outline keeps an hour visible on a chart of a year.
        "line": {"width": 1, "color": f"var(--{colour}-edge)"},
    }


def range_of(table: pd.DataFrame) -> list[float]:
    """From zero, so that the eye judges a deviation by its share of the load."""
    values = table.to_numpy()
    low, high = float(np.nanmin(values, initial=0)), float(np.nanmax(values, initial=0))
    margin = 0.06 * (high - low) or 1
    return [low - margin / 3, high + margin]


def rounded(values: "pd.Series[float]") -> list[float | None]:
    """To five digits of the largest, which halves the file."""
    largest = np.nanmax(np.abs(values.to_numpy()), initial=0) or 1
    short = values.round(max(0, 4 - floor(log10(largest))))
    return [None if isnan(value) else value for value in short.tolist()]


def wall_times(record: Record, table: pd.DataFrame) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(table.index).tz_convert(record.site.timezone).tz_localize(None)


def as_text(times: pd.DatetimeIndex) -> list[str]:
    # Plotly would show a number in the browser's time zone, but leaves text as it is.
    return list(np.datetime_as_string(times.to_numpy(), "m").tolist())


def wall_time(record: Record, time: int) -> str:
    return f"{local(time, record.site.timezone):%Y-%m-%dT%H:%M}"


def plain(text: str) -> str:
    """Plotly reads tags and %{placeholders} in its labels."""
    return escape(text, quote=False).replace("%", "&#37;")
