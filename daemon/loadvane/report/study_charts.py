"""A study's figures, drawn from its tables."""

from collections.abc import Sequence
from math import isfinite
from typing import Any

import numpy as np

from loadvane.report.charts import AXIS, LAYOUT, Figure, Trace, plain
from loadvane.report.study_tables import Row
from loadvane_models.experiments.results import Correlations

COLOURS = [f"var(--{name})" for name in ("forecast", "fault", "normal", "alarm", "reading", "muted")]
_DASHES = ("solid", "dash", "dot")
_LONGEST_LABEL = 26


def attention_chart(rows: Sequence[Row]) -> Figure:
    mean = np.array(_column(rows, "validation_nmae_percent"))
    spread = {
        "array": (_column(rows, "highest") - mean).tolist(),
        "arrayminus": (mean - _column(rows, "lowest")).tolist(),
    }
    trace = _marked(rows, "attention_units", "validation_nmae_percent", "chosen", "Mean of the trainings", 0)
    trace["error_y"] = spread | {"color": "var(--muted)", "thickness": 1}
    x_axis = _axis("Attention units", tickvals=trace["x"])
    return _figure([trace], x_axis, _axis("Validation nMAE, %"), showlegend=False)


def selection_chart(rows: Sequence[Row]) -> Figure:
    traces = [
        _marked(
            [row for row in rows if row["load"] == load], "round", "validation_nmae_percent", "kept", load, n
        )
        for n, load in enumerate(dict.fromkeys(_column(rows, "load")))
    ]
    return _figure(traces, _axis("Round", dtick=1), _axis("Validation nMAE, %", rangemode="tozero"))


def shap_chart(rows: Sequence[Row]) -> Figure:
    labels = [_short(row["input"]) + ("" if row["kept"] else " (dropped)") for row in rows]
    traces = [
        {"type": "bar", "orientation": "h", "name": name, "x": _column(rows, column)}
        | {"y": list(range(len(rows))), "marker": {"color": colour}, "hovertemplate": "%{x:.1f} %"}
        for name, column, colour in [
            ("SHAP value", "shap_percent", "var(--forecast)"),
            ("Network's weight", "weight_percent", "var(--fault-edge)"),
        ]
    ]
    return _figure(
        traces,
        _axis("Share, %"),
        _labelled(labels, autorange="reversed"),
        hovermode="y unified",
        showlegend=False,
    )


def pearson_chart(found: Correlations) -> Figure:
    labels = [*map(_short, found.columns), "<b>the next step</b>"]
    scale = [[0, "var(--fault)"], [0.5, "var(--card)"], [1, "var(--forecast)"]]
    trace = _heatmap(found.matrix, scale, -1, 1) | {"texttemplate": "%{z:.2f}", "hoverinfo": "z"}
    return _figure([trace], _labelled(labels, tickangle=-40), _labelled(labels, autorange="reversed"))


def pi_chart(rows: Sequence[Row], model: str, index: str) -> Figure:
    """One regressor's three pairings, on a scale that all four regressors share."""
    own = [row for row in rows if row["model"] == model]
    traces = [
        _marked([row for row in own if row["clustering"] == method], "k", index, "chosen", method, number)
        | {"line": {"color": COLOURS[number], "width": 1.5, "dash": _DASHES[number]}}
        for number, method in enumerate(dict.fromkeys(_column(own, "clustering")))
    ]
    values = [1.0, *(value for value in _column(rows, index) if isfinite(value))]
    margin = 0.08 * (max(values) - min(values)) or 0.1
    level = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1}
    return _figure(
        traces,
        _axis("K", tickvals=[2, 5, 10, 15, 20]),
        _axis("", range=[min(values) - margin, max(values) + margin]),
        shapes=[level | {"line": {"color": "var(--muted)", "width": 1}}],
        showlegend=False,
    )


def clusters_chart(rows: Sequence[Row]) -> Figure:
    """For each hour of each kind of day, the share of its steps that fell in each cluster."""
    hours = [f"{kind}_{hour:02}" for kind in ("working", "off") for hour in range(24)]
    counts = np.array([[row[hour] for hour in hours] for row in rows])
    shares = (100 * counts / np.maximum(counts.sum(axis=0), 1)).round(1)
    scale = [[0, "var(--card)"], [1, "var(--forecast)"]]
    trace = _heatmap(np.insert(shares, 24, np.nan, axis=1).tolist(), scale, 0, float(shares.max()))
    ticks = {start + hour: f"{hour:02}" for start in (0, 25) for hour in (0, 6, 12, 18)}
    heading = {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
    return _figure(
        [trace | {"hovertemplate": "%{z} % of the steps at this hour<extra></extra>"}],
        _axis("Hour", tickvals=list(ticks), ticktext=list(ticks.values()), showgrid=False, zeroline=False),
        _labelled(_column(rows, "cluster"), autorange="reversed", title={"text": "Cluster"}),
        annotations=[
            heading | {"x": 11.5, "text": "Working days"},
            heading | {"x": 36.5, "text": "Days off"},
        ],
        margin=LAYOUT["margin"] | {"t": 24},
    )


def _column(rows: Sequence[Row], name: str) -> list[Any]:
    return [row[name] for row in rows]


def _short(name: str) -> str:
    half = _LONGEST_LABEL // 2
    return plain(name if len(name) <= _LONGEST_LABEL else f"{name[:half]}…{name[1 - half :]}")


def _marked(rows: Sequence[Row], x: str, y: str, flag: str, name: str, number: int) -> Trace:
    """A line, with a large dot on the row that was chosen."""
    return {
        "name": _short(name),
        "x": _column(rows, x),
        "y": _column(rows, y),
        "mode": "lines+markers",
        "line": {"color": COLOURS[number], "width": 1.5},
        "marker": {"size": [11 if row[flag] else 3 for row in rows], "opacity": 1, "line": {"width": 0}}
        | {"color": COLOURS[number]},
        "hovertemplate": "%{y:.2f}",
    }


def _heatmap(table: list[list[float]], scale: list[Any], low: float, high: float) -> Trace:
    colours = {"colorscale": scale, "zmin": low, "zmax": high, "showscale": False}
    return {"type": "heatmap", "z": table, "xgap": 1, "ygap": 1, "hoverongaps": False} | colours


def _axis(title: str, **settings: Any) -> dict[str, Any]:
    return AXIS | {"title": {"text": title, "standoff": 6}, "fixedrange": True} | settings


def _labelled(labels: Sequence[object], **settings: Any) -> dict[str, Any]:
    """By position, because two long names may be shortened to the same."""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": list(map(str, labels))}
    return _axis("", showgrid=False, zeroline=False, ticks="", ticklabelstandoff=4, **ticks) | settings


def _figure(traces: list[Trace], x_axis: dict[str, Any], y_axis: dict[str, Any], **layout: Any) -> Figure:
    hover = "closest" if traces[0].get("type") == "heatmap" else "x unified"
    common = LAYOUT | {
        "legend": LAYOUT["legend"] | {"traceorder": "normal"},
        "hovermode": hover,
    }
    return {"data": traces, "layout": common | {"xaxis": x_axis, "yaxis": y_axis} | layout}
