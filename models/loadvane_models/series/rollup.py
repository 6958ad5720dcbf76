"""Roll a point's readings up to steps.

A closed step depends on no reading after the one that closed it, so the steps are the same however the
readings are split between calls.
"""

from dataclasses import dataclass

import numpy as np

from loadvane_models.series.accounts import counter_account, energy_account, held_account
from loadvane_models.series.cadence import find_cadence
from loadvane_models.series.flags import USABLE
from loadvane_models.series.intervals import spanned_amounts
from loadvane_models.series.ledger import Track
from loadvane_models.series.pieces import Steps, to_steps
from loadvane_models.series.rules import Finding, Method, Readings, Rules


@dataclass(frozen=True)
class Checkpoint:
    """Where to go on from, for as long as no reading up to `rests_on` changes."""

    rests_on: int
    steps_from: int
    readings_from: int
    intervals: tuple[int, ...]
    track: Track | None


@dataclass(frozen=True)
class RollUp:
    steps: Steps  # the closed ones, and then any open ones that are known well enough
    closed_until: int
    interval: int | None
    findings: list[Finding]
    checkpoint: Checkpoint | None


def roll_up(
    readings: Readings,
    rules: Rules,
    checkpoint: Checkpoint | None = None,
    *,
    clock: int | None = None,
    complete_until: int | None = None,
) -> RollUp:
    """`readings` are all of them, or all from the checkpoint's `readings_from`; there is at least one."""
    grid, times = rules.grid, readings["time"]
    last = int(times[-1])
    cadence = find_cadence(readings, rules, checkpoint.intervals if checkpoint else ())
    vouched = last if complete_until is None else max(last, complete_until)
    until = max(vouched, last if clock is None else clock) if rules.on_change else last
    since = checkpoint.steps_from if checkpoint else None
    if rules.method is Method.COUNTER:
        is_complete = complete_until is not None and complete_until >= last
        track = checkpoint.track if checkpoint else None
        account = counter_account(readings, cadence, rules, track, until, is_complete)
    elif rules.method is Method.SUM:
        account = energy_account(readings, cadence, rules, until, vouched)
    else:
        account = held_account(readings, cadence, rules, until, vouched)
    steps = to_steps(account.pieces, rules.method, grid, since)
    settled, closed = grid.floor(account.settled_until), grid.floor(account.vouched_until)

    if rules.method is Method.COUNTER and len(imported := readings[readings["span"] > 0]):
        amounts = spanned_amounts(imported)
        steps = _best_of(steps, to_steps(amounts, Method.SUM, grid, since))
        closed = max(closed, grid.floor(min(vouched, int(amounts["end"][-1]))))
    known_enough = (steps["completeness"] >= USABLE) & (steps["time"] <= last)
    steps = steps[known_enough | (steps["time"] < max(closed, complete_until or closed))]
    if account.resume_at >= 0 and (checkpoint is None or settled > checkpoint.steps_from):
        resume_time, recent = int(times[account.resume_at]), cadence.recent(account.resume_at)
        checkpoint = Checkpoint(max(last, settled), settled, resume_time, recent, account.track)
    interval = int(cadence.usual[-1]) if cadence.recent(-1) else int(readings["span"][-1]) or None
    return RollUp(steps, closed, interval, account.findings, checkpoint)


def _best_of(counted: Steps, imported: Steps) -> Steps:
    """The counter's own steps, but for those that a file of interval amounts knows better."""
    both = np.concatenate([counted, imported])
    both = both[np.lexsort((-both["completeness"], both["estimated"], both["time"]))]
    return both[np.unique(both["time"], return_index=True)[1]]
