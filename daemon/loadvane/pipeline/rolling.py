"""Keep a site's stored steps up to date with its readings."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

import numpy as np
import structlog

from loadvane.clock import iso
from loadvane.config.point import Point, PointKind
from loadvane.config.site import Site
from loadvane.pipeline.virtual import Formula, formula_of, virtual_progress, virtual_steps
from loadvane.store import rollups
from loadvane.store.database import Database, transaction
from loadvane.store.latest import last_reading
from loadvane.store.points import StoredPoint, point_id, points_of
from loadvane.store.problems import Problem, report_problems
from loadvane.store.readings import readings_between
from loadvane.store.rollups import Progress, Rolled
from loadvane.store.steps import EARLIEST, LATEST, replace_steps
from loadvane.units import Quantity, find_unit
from loadvane_models.series.cadence import WINDOW
from loadvane_models.series.flags import Flag
from loadvane_models.series.grid import Grid
from loadvane_models.series.pieces import STEP, Steps, are_usable, whole_values
from loadvane_models.series.rollup import Checkpoint, roll_up
from loadvane_models.series.rules import Finding, Method, Oddity, Rules

__all__ = ["Rolled", "recent_rate", "roll_up_site"]

PAGE = 100_000  # readings in memory at a time
_ROWS_PER_TRANSACTION = 20_000
_METHODS = {PointKind.POWER: Method.MEAN, PointKind.COUNTER: Method.COUNTER, PointKind.ENERGY: Method.SUM}

log = structlog.get_logger()


def roll_up_site(db: Database, site_name: str, site: Site, clock: int | None) -> dict[int, Rolled]:
    """Say how far the steps now reach, for each point that has any reading.

    Report-on-change points are closed up to `clock`, and readings of the step that it is in may be left for
    later. Call it outside a transaction.
    """
    job = _Job(db, site_name, site)
    job.take_changes(clock)
    job.roll_readings(clock)
    job.roll_virtual_meters()
    return {point: state.rolled for point in job.recipes if (state := job.progress[point]).rolled}


def recent_rate(db: Database, number: int, point: Point, start: int, end: int, step: int) -> float:
    """What a whole step would read if it were all like the time from `start` up to `end`.

    It is NaN unless that time is well covered by readings that are beyond doubt. A virtual meter has none.
    """
    readings = readings_between(db, number, rollups.run_up_to(db, number, start), end + 1)
    if end <= start or not len(readings):
        return np.nan
    rules = _rules_of(point, Grid(end - start, start % (end - start)))
    steps = roll_up(readings, rules, clock=end).steps
    steps = steps[(steps["time"] == start) & are_usable(steps)]
    scale = step / (end - start) if rules.method.gives_amounts else 1
    return float(whole_values(steps, rules.method.gives_amounts)[0] * scale) if len(steps) else np.nan


def _rules_of(point: Point, grid: Grid) -> Rules:
    unit = find_unit(point.unit)
    sensing = Method.DIRECTION if unit and unit.quantity is Quantity.ANGLE else Method.SENSOR
    counts_down = point.kind is PointKind.COUNTER and point.multiplier < 0
    wraps_at = point.wraps_at and point.wraps_at * abs(point.multiplier)
    return Rules(_METHODS.get(point.kind, sensing), grid, point.on_change, wraps_at, counts_down)


@dataclass(frozen=True)
class _Update:
    """A point's steps from `start` up to `end`. The last of its updates has no end."""

    point: StoredPoint
    start: int
    end: int
    steps: Steps
    rolled: Rolled | None = None
    clock: int | None = None
    checkpoint: Checkpoint | None = None
    findings: list[Finding] = field(default_factory=list)


class _Job:
    def __init__(self, db: Database, site_name: str, site: Site) -> None:
        self._db, self._site_name, self._grid = db, site_name, site.grid
        stored = _points_with_virtual_meters(db, site_name, site)
        self._points = {point.id: point for point in stored}
        ids = {point.name: point.id for point in stored}
        self.recipes: dict[int, Rules | Formula] = {}
        for name, number in ids.items():
            if point := site.point(name):
                virtual = point.is_virtual
                self.recipes[number] = (
                    formula_of(site, point, ids) if virtual else _rules_of(point, site.grid)
                )
        self._formulas = {n: recipe for n, recipe in self.recipes.items() if isinstance(recipe, Formula)}
        self.progress = rollups.progress_of(db, site_name)

    def roll_readings(self, clock: int | None) -> None:
        waiting: list[_Update] = []
        rows = 0
        for point, rules in self.recipes.items():
            if isinstance(rules, Formula):
                continue
            state = self.progress[point]
            own_clock = state.clock
            if rules.on_change and clock is not None and (state.rolled or state.stale_from is not None):
                own_clock = max(self._grid.floor(clock), state.clock or EARLIEST)
            if state.stale_from is None and own_clock == state.clock:
                continue
            for update in _updates(self._db, self._points[point], rules, state, own_clock):
                waiting.append(update)
                rows += len(update.steps) + len(update.findings) + 1
                if rows >= _ROWS_PER_TRANSACTION:
                    self._save(waiting)
                    waiting, rows = [], 0
        self._save(waiting)

    def roll_virtual_meters(self) -> None:
        graph = {point: [term.point for term in formula.terms] for point, formula in self._formulas.items()}
        for point in filter(graph.__contains__, TopologicalSorter(graph).static_order()):
            state = self.progress[point]
            rolled = virtual_progress([self.progress[term].rolled for term in graph[point]])
            if state.stale_from is not None or rolled != state.rolled:
                start = LATEST if state.stale_from is None else state.stale_from
                steps = virtual_steps(self._db, self._formulas[point], start)
                self._save([_Update(self._points[point], start, LATEST, steps, rolled)])

    def take_changes(self, clock: int | None) -> None:
        """Note what has to be rolled up again, because of new readings or new settings."""
        texts = {point: repr(recipe) for point, recipe in self.recipes.items()}
        outdated = [point for point in texts if self.progress.get(point, Progress()).recipe != texts[point]]
        changed = [
            point.id
            for point in self._points.values()
            if point.changed_from is not None and not self._can_wait(point, point.changed_from, clock)
        ]
        if not outdated and not changed:
            return
        with transaction(self._db):
            rollups.take_changes(self._db, changed + outdated)
            for point in outdated:
                recipe = self.recipes[point]
                amounts = recipe.is_amount if isinstance(recipe, Formula) else recipe.method.gives_amounts
                rollups.start_over(self._db, point, texts[point], self._grid, amounts)
            # Read again, because a file may have vouched for more since the first look.
            self._points = {point.id: point for point in points_of(self._db, self._site_name)}
        self.progress = rollups.progress_of(self._db, self._site_name)

    def _can_wait(self, point: StoredPoint, changed_from: int, clock: int | None) -> bool:
        """Whether the news only fills the running step. Rolling it up would wear the disk for nothing."""
        rolled = self.progress.get(point.id, Progress()).rolled
        if clock is None or rolled is None or rolled.offline_since is not None:
            return False
        end = rolled.closed_until + self._grid.step
        if clock >= end or (point.complete_until or 0) > rolled.closed_until:
            return False
        time, value, _ = last_reading(self._db, point.id, LATEST) or (end, None, 0)
        if time >= end or value is None or not (checkpoint := rollups.latest_checkpoint(self._db, point.id)):
            return False
        is_settled = checkpoint.steps_from >= rolled.closed_until and checkpoint.rests_on < changed_from
        return is_settled and len(checkpoint.intervals) == WINDOW  # or its interval is still being learned

    def _save(self, updates: list[_Update]) -> None:
        if not updates:
            return
        db = self._db
        problems: list[Problem] = []
        with transaction(db):
            for update in updates:
                point = update.point.id
                changed_from = replace_steps(db, point, update.start, update.end, update.steps)
                for meter, formula in self._formulas.items():
                    if changed_from is not None and any(term.point == point for term in formula.terms):
                        rollups.mark_stale(db, meter, changed_from)
                if update.checkpoint:
                    rollups.add_checkpoint(db, point, update.checkpoint)
                if update.end == LATEST:
                    rollups.mark_rolled(db, point, self._with_first_step(update), update.clock)
                problems += _problems(update.point, rollups.add_findings(db, point, update.findings))
            report_problems(db, problems)
        for problem in problems:
            log.warning(problem.reason, point=problem.subject, times=problem.times, latest=problem.detail)
        self.progress = rollups.progress_of(db, self._site_name)

    def _with_first_step(self, update: _Update) -> Rolled | None:
        if update.rolled is None or update.point.id in self._formulas:
            return update.rolled
        first = self._grid.floor(rollups.first_time(self._db, update.point.id))
        return update.rolled._replace(first=min(first, update.rolled.closed_until))


def _points_with_virtual_meters(db: Database, site_name: str, site: Site) -> list[StoredPoint]:
    """No reading ever gives a virtual meter its id, and its terms may have none yet."""
    stored = points_of(db, site_name)
    needed = {term for point in site.points.values() for term in point.add + point.subtract}
    needed |= {name for name, point in site.named_points.items() if point.is_virtual}
    if missing := needed - {point.name for point in stored}:
        with transaction(db):
            for name in sorted(missing):
                point_id(db, site_name, name)
        return points_of(db, site_name)
    return stored


def _updates(
    db: Database, point: StoredPoint, rules: Rules, state: Progress, clock: int | None
) -> Iterator[_Update]:
    """Go through the readings a page at a time, from the last checkpoint that still holds."""
    checkpoint = rollups.latest_checkpoint(db, point.id)
    size = PAGE
    while True:
        start = checkpoint.steps_from if checkpoint else EARLIEST
        since = checkpoint.readings_from if checkpoint else EARLIEST
        readings = readings_between(db, point.id, since, LATEST, size)
        if len(readings) < size:
            break
        page = roll_up(readings, rules, checkpoint)
        if page.checkpoint is None or page.checkpoint is checkpoint:
            size *= 2  # not even one step closed
            continue
        checkpoint, size = page.checkpoint, PAGE
        steps = page.steps[page.steps["time"] < checkpoint.steps_from]
        yield _Update(
            point, start, checkpoint.steps_from, steps, checkpoint=checkpoint, findings=page.findings
        )

    if not len(readings):
        yield _Update(point, start, LATEST, np.empty(0, STEP))
        return
    rest = roll_up(readings, rules, checkpoint, clock=clock, complete_until=point.complete_until)
    # A step that was closed stays closed, though a late reading may still correct it.
    closed_until = max(rest.closed_until, state.rolled.closed_until if state.rolled else EARLIEST)
    is_offline = np.isnan(readings["value"][-1]) and not readings["flags"][-1] & Flag.UNHEARD
    offline_since = int(readings["time"][-1]) if is_offline else None
    rolled = Rolled(start, closed_until, rest.interval, offline_since)
    newer = None if rest.checkpoint is checkpoint else rest.checkpoint
    yield _Update(point, start, LATEST, rest.steps, rolled, clock, newer, rest.findings)


def _problems(point: StoredPoint, findings: list[Finding]) -> list[Problem]:
    by_oddity: Mapping[Oddity, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_oddity[finding.oddity].append(finding)
    problems = []
    for oddity, alike in by_oddity.items():
        time, _, before, value = alike[-1]
        detail = f"{value:.10g} after {before:.10g}, at {iso(time)}"
        problems.append(Problem(f"{point.site}/{point.name}", oddity.value, len(alike), time, detail))
    return problems
