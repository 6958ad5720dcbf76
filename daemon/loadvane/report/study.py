"""A study's page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from loadvane.report import study_charts, study_conclusions, study_tables
from loadvane.report.page import write_page
from loadvane_models.experiments.results import Results


class Subject(NamedTuple):
    title: str
    timezone: str
    units: Mapping[str, str]  # by meter
    notes: Sequence[str]


def write_study(results: Results, subject: Subject, path: Path) -> None:
    helpers = {"tables": study_tables, "figures": study_charts, "claims": study_conclusions}
    write_page(path, "study.html", results=results, subject=subject, **helpers)
