"""Search a site's settings within a time budget, and keep what beats the defaults on later steps."""

import time
from collections.abc import Collection
from concurrent.futures import FIRST_COMPLETED, Future, wait
from datetime import timedelta
from typing import Any

from loadvane import clock
from loadvane.config.models import MEMBERS
from loadvane.config.settings import Settings
from loadvane.files.reading import Progress
from loadvane.fleet.pool import Pool
from loadvane.pipeline.roster import Roster
from loadvane.store.database import open_database, transaction
from loadvane.store.tunings import Tuning, drop_tuning, keep_tuning
from loadvane.study import tuned
from loadvane.study.bench import Submit, Timed, bench
from loadvane.study.subject import YEAR, StudyError, how_to_get, load_split
from loadvane.study.trials import JUDGING_SEEDS, WORTHWHILE, Trials, Verdict
from loadvane_models.experiments.piece import Piece
from loadvane_models.experiments.search import optuna_search, published_search

SEARCH_SHARE = 0.75
NICENESS = 10  # the daemon is likely to be running on the same computer
LEAST_HISTORY = timedelta(weeks=8)
_TICK_SECONDS = 0.5


def check_search(search: str) -> None:
    if search == "optuna" and (install := how_to_get("optuna", "tune")):
        raise StudyError(f"--search optuna needs Optuna. {install}")


def tune_site(
    settings: Settings,
    name: str,
    search: str,
    deadline: float,
    pool: Pool,
    jobs: int,
    progress: Progress,
) -> list[str]:
    """Ends by `deadline`, on the monotonic clock, and takes `jobs` of the pool. Gives a summary."""
    make_search = optuna_search if search == "optuna" else published_search
    with open_database(settings.state_dir) as db:
        roster = Roster.load(db, settings, name)
        split = load_split(db, roster, longest=YEAR)
    if len(split.steps) < LEAST_HISTORY // split.layout.step:
        raise StudyError(
            f'"{name}" has {len(split.steps) // split.layout.steps_per_day} days of readings. It takes '
            f"{LEAST_HISTORY.days} to tell good settings from lucky ones. Import history, or wait."
        )
    models = roster.site.models
    trials = {
        member: Trials(member, models, make_search(member, models.given(member)), roster.tuned.get(member))
        for member in MEMBERS
    }
    with bench(split, pool, jobs) as submit:
        _search(trials.values(), submit, jobs, SEARCH_SHARE * (deadline - time.monotonic()), progress)
    # Each member's defaults and finalist get an equal share of what is left.
    longest = (deadline - time.monotonic()) * jobs / (2 * len(MEMBERS) * len(JUDGING_SEEDS))
    finalists = {member: own.finalists(longest) for member, own in trials.items()}
    with bench(split, pool, jobs) as submit:
        pieces = [piece for member, own in trials.items() for piece in own.judging(finalists[member])]
        done = _judge(set(pieces), submit, deadline, progress)
    verdicts = {member: own.verdict(finalists[member], done) for member, own in trials.items()}
    with open_database(settings.state_dir) as db, transaction(db):
        for member, verdict in verdicts.items():
            if verdict.is_kept:
                keep_tuning(db, name, member, Tuning(verdict.choice, clock.now(), verdict.gain))
            elif verdict.judged:
                drop_tuning(db, name, member)
    _, searched, judged = (part.dates(roster.site.timezone) for part in split.parts())
    lines = [f"Searched on {searched}, and judged on {judged}."]
    lines += [f"{member}: {_spoken(verdict)}" for member, verdict in verdicts.items()]
    if any(v.is_kept or (v.judged and member in roster.tuned) for member, v in verdicts.items()):
        lines += ["", tuned.describe(settings, name), "", tuned.NEXT_REVIEW]
    return lines


def _spoken(verdict: Verdict) -> str:
    if not verdict.judged:
        return "time ran out before there was a verdict, so nothing changes. Give a longer --budget."
    tried = f"tried {verdict.tried} setting{'' if verdict.tried == 1 else 's'}"
    if not verdict.choice:
        return f"{tried}, and none beat the defaults, which stay."
    result = (
        f"{100 * abs(verdict.gain):.1f} % {'less' if verdict.gain > 0 else 'more'} error than the defaults"
    )
    if verdict.is_kept:
        return f"{tried}. The best had {result} on the later steps, and is kept."
    short = f" It takes {100 * WORTHWHILE:.0f} % to rule out chance." if verdict.gain > 0 else ""
    return f"{tried}. The best had {result} on the later steps.{short} The defaults stay."


def _search(
    members: Collection[Trials], submit: Submit, jobs: int, seconds: float, progress: Progress
) -> None:
    began, waiting = time.monotonic(), list(members)
    running: dict[Future[Timed], tuple[Trials, Piece[Any]]] = {}
    while (waiting or running) and (passed := time.monotonic() - began) < seconds:
        progress("Searching", passed / seconds)
        while waiting and len(running) < jobs:
            trials = min(waiting, key=lambda own: (own.running, own.spent))
            if piece := trials.next_piece(passed / seconds):
                running[submit(piece)] = trials, piece
            else:
                waiting.remove(trials)
        for future in wait(running, min(_TICK_SECONDS, seconds - passed), FIRST_COMPLETED).done:
            trials, piece = running.pop(future)
            trials.record(piece, future.result())
    progress("Searching", 1)


def _judge(
    pieces: Collection[Piece[Any]], submit: Submit, deadline: float, progress: Progress
) -> dict[Piece[Any], Any]:
    running, done = {submit(piece): piece for piece in pieces}, dict[Piece[Any], Any]()
    while running and (left := deadline - time.monotonic()) > 0:
        progress("Judging", len(done) / len(pieces))
        for future in wait(running, min(_TICK_SECONDS, left), FIRST_COMPLETED).done:
            done[running.pop(future)] = future.result().outcome
    progress("Judging", len(done) / len(pieces) if pieces else 1)
    return done
