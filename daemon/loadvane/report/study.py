"""A study's page."""

from collections.abc import Mapping, Sequence
from math import floor, isfinite, log10
from pathlib import Path
from typing import NamedTuple

from loadvane.clock import millis
from loadvane.report import study_charts, study_conclusions, study_tables
from loadvane.report.page import environment
from loadvane_models.experiments.results import Results


class Subject(NamedTuple):
    title: str
    timezone: str
    units: Mapping[str, str]  # by meter
    notes: Sequence[str]


def write_study(results: Results, subject: Subject, path: Path) -> None:
    jinja = environment()
    jinja.globals |= {"tables": study_tables, "figures": study_charts, "claims": study_conclusions}
    jinja.filters |= {"fixed": _fixed, "digits": _digits, "millis": millis}
    with path.open("w", encoding="utf-8") as file:
        file.writelines(jinja.get_template("study.html").generate(results=results, subject=subject))


def _fixed(value: float | None, places: int = 2) -> str:
    return f"{value:,.{places}f}" if value is not None and isfinite(value) else "\N{EN DASH}"


def _digits(value: float, like: float) -> str:
    """With the decimals that give `like` three digits, so that a column lines up."""
    return _fixed(value, min(max(2 - floor(log10(abs(like) or 1)), 0), 8))
