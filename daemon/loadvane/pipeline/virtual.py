"""Meters that are sums and differences of others."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from loadvane.config.point import Point
from loadvane.config.site import Site
from loadvane.store.database import Database
from loadvane.store.rollups import Rolled
from loadvane.store.steps import LATEST, step_rows
from loadvane_models.series.pieces import STEP, Steps, records, whole_values


class Term(NamedTuple):
    point: int
    factor: float  # its sign, and its conversion to the virtual meter's unit
    is_amount: bool


class Formula(NamedTuple):
    terms: tuple[Term, ...]
    is_amount: bool


def formula_of(site: Site, point: Point, ids: Mapping[str, int]) -> Formula:
    target = point.measure(site.step)
    terms = []
    for sign, names in ((1, point.add), (-1, point.subtract)):
        for name in names:
            source = (site.point(name) or point).measure(site.step)
            terms.append(Term(ids[name], sign * source.factor_to(target), not source.is_rate))
    return Formula(tuple(terms), not target.is_rate)


def virtual_steps(db: Database, formula: Formula, start: int) -> Steps:
    """A step is a gap if any term's is, and is as complete as the least complete of them."""
    tables = [step_rows(db, term.point, start, LATEST) for term in formula.terms]
    times = reduce(np.intersect1d, (table["time"] for table in tables))
    tables = [table[np.isin(table["time"], times)] for table in tables]
    completeness = np.min([table["completeness"] for table in tables], axis=0)
    estimated = np.any([table["estimated"] for table in tables], axis=0)
    values = np.zeros(len(times))
    for term, table in zip(formula.terms, tables, strict=True):
        values += term.factor * whole_values(table, term.is_amount)
    return records(
        STEP, times, values * completeness if formula.is_amount else values, completeness, estimated
    )


def virtual_progress(terms: Sequence[Rolled | None]) -> Rolled | None:
    """It starts when its last term does, and is closed as far as they all are."""
    known = [term for term in terms if term]
    if len(known) < len(terms):
        return None
    first = max(term.first for term in known)
    return Rolled(
        first,
        max(first, min(term.closed_until for term in known)),
        max((term.interval for term in known if term.interval), default=None),
        min((term.offline_since for term in known if term.offline_since is not None), default=None),
    )
