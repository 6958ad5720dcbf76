"""Run a study of a file that has been set up as for a backtest, and write its results."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from pathlib import Path
from typing import Any

from loadvane.backtest.setting_up import Setup, stored
from loadvane.clock import millis
from loadvane.files.reading import Progress
from loadvane.files.results import write_rows, writing_to
from loadvane.fleet.pool import Pool
from loadvane.history.moments import moment
from loadvane.pipeline.rolling import roll_up_site
from loadvane.pipeline.roster import Roster
from loadvane.report import study_conclusions, study_tables
from loadvane.report.study import Subject, write_study
from loadvane.report.study_tables import Row
from loadvane.study.bench import Submit, bench
from loadvane.study.estimate import expected_time
from loadvane.study.shelf import Shelf
from loadvane.study.subject import YEAR, how_to_get, load_split
from loadvane_models.experiments import plan as plans
from loadvane_models.experiments.ensembles import ClusterRun, CorrelationRun
from loadvane_models.experiments.networks import NetworkRun, SelectionRun
from loadvane_models.experiments.piece import Piece
from loadvane_models.experiments.results import Results
from loadvane_models.experiments.split import MOST_LOADS
from loadvane_models.forecast.options import TRAINING_WINDOW

SHELF = "pieces"
_TOPICS = {NetworkRun: "networks", SelectionRun: "inputs", CorrelationRun: "inputs", ClusterRun: "ensembles"}


def plan_study(
    setup: Setup, since: str | None, multiply: bool | None, published: bool, title: str, progress: Progress
) -> tuple[plans.Plan, Subject]:
    name, site = setup.name, setup.site
    test = None if since is None else moment(since, site.timezone, "--from")
    with stored(setup, multiply, progress) as (db, settings):
        roll_up_site(db, name, site, None)
        roster = Roster.load(db, settings, name)
        longest = millis(TRAINING_WINDOW) if published else YEAR
        order = [point for _, point in setup.channels]
        split = load_split(db, roster, longest=longest, test=test, order=order)
    meters = {roster.names[key]: roster.points[key] for key in roster.layout.meters}
    notes = []
    if others := [meter for meter in meters if meter not in split.layout.meters]:
        notes.append(
            f"Used as inputs only: {', '.join(others)}. A study takes the first {MOST_LOADS} meters that "
            "have enough readings in each of its parts. Choose others with --meter."
        )
    if install := how_to_get("statsmodels", "study"):
        notes.append(f"ARIMA is left out, because it needs statsmodels. {install}")
    plan = plans.Plan(split, plans.PUBLISHED if published else plans.DEFAULT, with_arima=not install)
    return plan, Subject(title, site.timezone, {meter: point.unit for meter, point in meters.items()}, notes)


def run_study(
    plan: plans.Plan,
    subject: Subject,
    out: Path,
    pool: Pool,
    jobs: int,
    say: Callable[[str], None],
    progress: Progress,
) -> list[Row]:
    """Gives its conclusions."""
    with writing_to(out), bench(plan.split, pool, jobs) as submit:
        shelf = Shelf(out / SHELF, plan.split)
        choosing = shelf.missing(plan.choosing())
        left = shelf.missing([*choosing, *plan.comparing(shelf.done)])
        say(f"{len(left)} pieces of work to do, {jobs} at a time; {len(shelf.done)} are done already.")
        if left and plan.scope.network.preset == "published":
            say(expected_time(left, plan.split, submit, jobs))
        _work("Choosing", choosing, submit, shelf, progress)
        _work("Comparing", shelf.missing(plan.comparing(shelf.done)), submit, shelf, progress)
        return _write(plan.results(shelf.done), subject, out)


def _write(results: Results, subject: Subject, out: Path) -> list[Row]:
    conclusions = study_conclusions.as_rows(results)
    for name, rows in (study_tables.for_files(results, subject.units) | {"conclusions": conclusions}).items():
        write_rows(out / f"{name}.csv", rows)
    write_study(results, subject, out / "report.html")
    return conclusions


def _work(stage: str, pieces: Sequence[Piece[Any]], submit: Submit, shelf: Shelf, progress: Progress) -> None:
    labels = {piece: f"{stage}: {_TOPICS.get(type(piece), 'baselines')}" for piece in pieces}
    totals, finished = Counter(labels.values()), Counter[str]()
    for label in totals:
        progress(label, 0)
    running = {submit(piece): piece for piece in pieces}
    for future in as_completed(running):
        piece = running[future]
        shelf.keep(piece, future.result().outcome)
        finished[labels[piece]] += 1
        progress(labels[piece], finished[labels[piece]] / totals[labels[piece]])
