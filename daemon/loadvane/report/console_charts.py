"""The figures that only the console has: the outlook, long ranges, the heat map and sub-meters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from loadvane.report import charts
from loadvane.report.charts import Figure
from loadvane.report.record import Record
from loadvane.store.forecasts import Outlook

MOST_PARTS = 6  # as many as there are colours for
_HEAT = [[0, "var(--heat-low)"], [0.5, "var(--heat-middle)"], [1, "var(--heat-high)"]]


def meter_chart(record: Record, start: int, end: int, outlook: Sequence[Outlook]) -> Figure:
    """Every step against normal, and then the outlook."""
    chart = charts.step_chart(record, start, end, ["expected"], record.alarms)
    chart = charts.with_lasting_changes(chart, record, record.alarms, end)
    if not outlook:
        return chart
    table = pd.DataFrame(outlook).rename(columns={"forecast": "blend"})
    table.index = pd.to_datetime(table["time"], unit="ms", utc=True)
    traces = [
        *charts.band(table[["lower", "upper"]], "Outlook range", "var(--forecast-band)"),
        charts.line(record, table, "blend") | {"name": "Outlook"},
    ]
    times, layout = charts.as_text(charts.wall_times(record, table)), chart["layout"]
    chart["data"][:0] = [trace | {"x": times} for trace in traces]
    layout["xaxis"]["range"][1] = max(layout["xaxis"]["range"][1], times[-1])
    (low, high), (lowest, highest) = layout["yaxis"]["range"], charts.range_of(table[["blend"]])
    layout["yaxis"]["range"] = [min(low, lowest), max(high, highest)]
    return chart


def days_chart(record: Record, start: int, end: int) -> Figure:
    """Of a record whose rows are days: the means, within the lowest and highest step, so that peaks show."""
    table, extremes = record.table, record.table[["lowest", "highest"]]
    # A day's peak is to be judged among peaks, as it may be many times any day's mean.
    ends = pd.concat([table["lowest"], table["highest"]], ignore_index=True).to_frame("reading")
    ends.index = table.index.append(table.index)
    low, high = replace(record, table=ends).scale
    shown = table.where(table.ge(low) & table.le(high))
    shown["reading"] = shown["reading"].where(shown[["lowest", "highest"]].notna().all(axis=1))
    y_range = charts.range_of(shown.drop(columns="steps"))
    times = charts.as_text(charts.wall_times(record, table) + pd.Timedelta(hours=12))
    traces = charts.band(shown[["lowest", "highest"]], "Low to high", "var(--spread)")
    for edge, name in zip(traces, ("Lowest", "Highest"), strict=False):
        edge |= {"hoverinfo": "all", "hovertemplate": f"{name} %{{y:,.4~r}}<extra></extra>"}
    traces += [charts.line(record, shown, "expected")] if shown["expected"].count() else []
    traces += [charts.line(record, shown, "reading") | {"name": "Mean reading"}]
    rows, columns = np.nonzero((extremes.lt(low) | extremes.gt(high)).to_numpy())
    if len(rows):
        wild = extremes.to_numpy()[rows, columns].tolist()
        traces.append(charts.off_scale(record, [times[row] for row in rows], wild, y_range))
    chart = charts.figure(record, times, traces, (start, end), y_range, record.alarms)
    chart["layout"]["xaxis"]["hoverformat"] = "%a %-d %b %Y"
    return charts.with_lasting_changes(chart, record, record.alarms, end)


def heat_map(record: Record, start: int, end: int) -> Figure | None:
    """A column for each local day, and a row for each hour."""
    readings = record.on_scale["reading"]
    if not readings.count():
        return None
    times = charts.wall_times(record, record.table)
    cells = readings.groupby([times.hour, times.normalize()]).mean().unstack().reindex(range(24))
    values = charts.rounded(pd.Series(cells.to_numpy().ravel()))
    unit, days = charts.plain(record.unit), cells.shape[1]
    low, high = readings.quantile([0.005, 0.995])
    trace = {
        "type": "heatmap",
        "y": [f"{hour:02}:00" for hour in range(24)],
        "z": [values[hour * days : (hour + 1) * days] for hour in range(24)],
        "zmin": low,
        "zmax": high,
        "colorscale": _HEAT,
        "colorbar": {"thickness": 10, "outlinewidth": 0, "xpad": 4, "title": {"text": unit}}
        | {"exponentformat": "none", "separatethousands": True},
        "hoverongaps": False,
        "hovertemplate": f"%{{x|%a %-d %b %Y}}, %{{y}}<br>%{{z:,.4~r}} {unit}<extra></extra>",
    }
    noons = charts.as_text(pd.DatetimeIndex(cells.columns) + pd.Timedelta(hours=12))
    chart = charts.figure(record, noons, [trace], (start, end), [23.5, -0.5], ())
    layout = chart["layout"]
    layout |= {"showlegend": False, "hovermode": "closest"}
    layout["xaxis"] |= {"showgrid": False, "fixedrange": True}
    layout["yaxis"] |= {"type": "category", "dtick": 6, "showgrid": False, "title": None}
    return chart


def parts_chart(record: Record, parts: Mapping[str, "pd.Series[float]"], start: int, end: int) -> Figure:
    """`parts` are by name, in the meter's unit and on its rows. Lines, as a stack hides which one moved."""
    shown = dict(list(parts.items())[:MOST_PARTS])
    traces = [
        charts.line(record, values.to_frame("reading"), "reading")
        | {"name": charts.plain(label), "line": {"color": f"var(--part-{letter})", "width": 1.5}}
        for letter, (label, values) in zip("abcdef", shown.items(), strict=False)
    ]
    times = charts.as_text(charts.wall_times(record, record.table))
    chart = charts.figure(record, times, traces, (start, end), charts.range_of(pd.DataFrame(shown)), ())
    chart["layout"]["legend"]["traceorder"] = "normal"
    return chart
