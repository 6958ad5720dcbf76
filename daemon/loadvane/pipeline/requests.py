"""Ask the pipeline for a change, and apply what has been asked."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import msgspec

from loadvane import clock
from loadvane.alarms import actions as alarm_actions
from loadvane.alarms.actions import AlarmAction
from loadvane.config.settings import Settings
from loadvane.errors import ActionError
from loadvane.pipeline.actions import Action, Judge, Mute, Rebuild
from loadvane.pipeline.advance import Progress
from loadvane.pipeline.enrolment import mute, relearn
from loadvane.pipeline.lock import InUseError, exclusive
from loadvane.pipeline.replay import ShowProgress, run_to_end
from loadvane.pipeline.runner import SiteRunner
from loadvane.pipeline.verdicts import act
from loadvane.store.actions import Outcome, append_action, finish_action, outcome_of, waiting_actions
from loadvane.store.alarms import find_alarms, record_service_change
from loadvane.store.database import Database, open_database, transaction
from loadvane.worker.pool import Workers

PATIENCE_SECONDS = 300


def submit(settings: Settings, action: Action, progress: ShowProgress | None = None) -> str:
    """Wait until the daemon has applied the action. With no daemon running, apply it here."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    with open_database(settings.state_dir) as db:
        with transaction(db):
            action_id = append_action(db, msgspec.json.encode(action), clock.now())
        while (outcome := outcome_of(db, action_id)) is None:
            if time.monotonic() > deadline:
                raise ActionError("The daemon has not answered. It will still do this, once it is able to.")
            with suppress(InUseError), exclusive(settings.state_dir):
                _apply_here(db, settings, progress)
                continue
            time.sleep(0.05)
    if outcome.refused:
        raise ActionError(outcome.message)
    return outcome.message


def apply_waiting(db: Database, settings: Settings, runner_of: Callable[[str], SiteRunner]) -> list[Action]:
    """For the holder of the lock. Returns the actions that it applied."""
    applied = []
    for action_id, stored in waiting_actions(db):
        action: Action = msgspec.json.decode(stored, type=Action)
        try:
            if action.site not in settings.sites:
                raise ActionError(f'The daemon knows no site "{action.site}". Have it reload the settings.')
            _apply(runner_of(action.site), action_id, action)
            applied.append(action)
        except ActionError as error:
            with transaction(db):
                finish_action(db, action_id, Outcome(str(error), refused=True))
    return applied


def _apply_here(db: Database, settings: Settings, progress: ShowProgress | None) -> None:
    runner_of = cache(lambda site: SiteRunner(db, settings, site, Workers.inline()))
    for action in apply_waiting(db, settings, runner_of):
        if isinstance(action, Judge):
            run_to_end(runner_of(action.site), progress)


def _apply(runner: SiteRunner, action_id: int, action: Action) -> None:
    db, now, progress, message = runner.db, clock.now(), Progress(runner.state.copy()), "Done."
    runner.read_roster()
    match action:
        case Mute(points=points, end=end):
            mute(progress.state, runner.roster, set(map(str, points)), end)
        case Rebuild(points=points, start=start, end=end):
            runner.roll_up()
            relearn(progress.state, runner.roster, set(map(str, points)), start, end)
        case AlarmAction():
            progress = act(runner.state, runner.roster, action, find_alarms(db, ids=action.alarms), now)
            message = alarm_actions.outcome_of(action, progress.events)

    def finish() -> None:
        finish_action(db, action_id, Outcome(message))
        if isinstance(action, AlarmAction):
            record_service_change(db, action, now)

    runner.commit(progress, finish)
