"""Take one site as far as its readings allow: the I/O around `advance` and the schedule."""

from collections.abc import Callable, Mapping
from sys import maxsize

import structlog

from loadvane import clock
from loadvane.clock import DAY, iso
from loadvane.config.settings import Settings
from loadvane.pipeline import schedule
from loadvane.pipeline.advance import Progress, advance
from loadvane.pipeline.enrolment import enrol
from loadvane.pipeline.forecasting import Forecasting, Task, TrainingJob
from loadvane.pipeline.rolling import Rolled, roll_up_site
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.standing import standings_of
from loadvane.pipeline.state import SiteState, Training
from loadvane.store.alarms import record_events
from loadvane.store.database import Database, transaction
from loadvane.store.forecasts import add_forecasts
from loadvane.store.models import TrainingRecord, load_model, record_training, remove_other_models, save_model
from loadvane.store.standings import write_standings
from loadvane.store.states import read_state, write_state
from loadvane.worker.pool import Workers

# Bounds the memory of a block, and how long other sites and actions wait for it.
LONGEST_BLOCK = 60 * DAY

log = structlog.get_logger()


class SiteRunner:
    def __init__(self, db: Database, settings: Settings, name: str, workers: Workers) -> None:
        self.db, self.name = db, name
        self.roster = Roster.load(db, settings, name)
        self.state = SiteState.decode(read_state(db, name))
        self.forecasting = Forecasting(db, name, workers)
        self.rolled: dict[str, Rolled] = {}
        self._training: tuple[Training, TrainingJob] | None = None
        self._reported_overdue: Training | None = None

    def read_roster(self) -> None:
        """Templates make new points as they are first heard, and tuning changes the models' options."""
        roster = Roster.load(self.db, self.roster.settings, self.name)
        if (roster.names, roster.tuned) != (self.roster.names, self.roster.tuned):
            self.roster = roster

    def roll_up(self, now: int | None = None) -> dict[str, int]:
        """Bring the steps up to date, and say how far each point's are closed."""
        rolled = roll_up_site(self.db, self.name, self.roster.site, now)
        self.read_roster()
        self.rolled = {str(point): own for point, own in rolled.items() if str(point) in self.roster.names}
        return {key: own.closed_until for key, own in self.rolled.items()}

    def catch_up(self, ready: Mapping[str, int]) -> Task[None]:
        """Judge each meter up to its time in `ready`, training on the way as it falls due."""
        enrol(self.state, self.roster, {key: own.first for key, own in self.rolled.items()})
        if not self.state.meters:
            return
        while True:
            job = self._training_job()
            if self.state.schedule.review_at is None:
                schedule.plan_first_review(self.state, self._first_step())
            boundary = maxsize if self._is_overdue(job) else schedule.boundary(self.state)
            if until := self._next_block(ready, boundary):
                yield from self._advance(until, boundary)
            elif self.state.frontier < boundary:
                return
            elif job:
                yield from self._adopt(job)
            elif self.state.schedule.pending:
                yield self.forecasting.training_ahead()
            else:
                yield from self._review()
            yield None

    def commit(self, progress: Progress, also: Callable[[], None] = lambda: None) -> None:
        """One transaction holds the state, its events and their outbox, and whatever `also` writes."""
        now, state = clock.now(), progress.state
        with transaction(self.db):
            write_state(self.db, self.name, state.encode())
            write_standings(self.db, self.name, standings_of(state))
            for key, issued in progress.issued.items():
                add_forecasts(self.db, int(key), issued, progress.expected[key])
            live_from = self._live_from()
            record_events(self.db, [e for e in progress.events if e.time < live_from], now, replayed=True)
            record_events(self.db, [e for e in progress.events if e.time >= live_from], now, replayed=False)
            also()
        self.state = state

    def model(self) -> bytes | None:
        name = self.state.schedule.model
        if name is None:
            return None
        model = load_model(self.roster.settings.state_dir, name)
        if model is None:
            log.error("the model file is damaged or gone, so a new one is trained", site=self.name)
            self.forecasting.report("model file lost", name)
            self.state.schedule.model = None
            schedule.start_afresh(self.state, "model file lost")
        return model

    def _live_from(self) -> int:
        """Steps that ended before this are a backlog."""
        return clock.now() - self.roster.site.grid.step

    def _first_step(self) -> int:
        return min(self.rolled[key].first for key in self.state.meters)

    def _next_block(self, ready: Mapping[str, int], boundary: int) -> dict[str, int]:
        meters = self.state.meters
        ends = {key: max(min(ready.get(key, 0), boundary), meter.cursor) for key, meter in meters.items()}
        behind = {
            key: meter.cursor
            for key, meter in meters.items()
            if meter.cursor < ends[key] or (meter.cursor < boundary and not meter.has_issued)
        }
        limit = min(behind.values(), default=0) + LONGEST_BLOCK
        return {key: min(ends[key], limit) for key, cursor in behind.items() if cursor < limit}

    def _advance(self, until: Mapping[str, int], boundary: int) -> Task[None]:
        if self.state.schedule.model:
            yield from self.forecasting.turn()
        model = self.model()
        if self.state.schedule.review_at is None:  # the file was lost, so there is a training to plan first
            return
        start = min(self.state.meters[key].cursor for key in until)
        end = min(max(until.values()) + self.roster.site.grid.step, boundary)
        model_from = self.state.schedule.model_from
        steps, members = yield from self.forecasting.block(self.roster, model, model_from, start, end)
        self.commit(advance(self.state, self.roster, steps, members, until))

    def _review(self) -> Task[None]:
        reason = schedule.reason_to_train(self.state, self.roster, self._first_step())
        if reason is None and (yield from self.forecasting.has_drifted(self.state)):
            reason = "drift"
        schedule.conclude_review(self.state, self.roster, reason)
        self.commit(Progress(self.state))

    def _training_job(self) -> TrainingJob | None:
        """That of the pending training, which starts as soon as no other site's has the worker."""
        if self._training and self._training[0] == self.state.schedule.pending:
            return self._training[1]
        if self.state.schedule.pending is None or self.forecasting.training_ahead():
            return None
        model = self.model()
        if (training := self.state.schedule.pending) is None:  # the model that it builds on was lost
            return None
        job = self.forecasting.start_training(self.roster, training, self._first_step(), model)
        self._training = training, job
        return job

    def _is_overdue(self, job: TrainingJob | None) -> bool:
        """A backlog waits for training. The present waits only for a first model that starts on time."""
        training, frontier = self.state.schedule.pending, self.state.frontier
        if training is None or frontier < max(training.effective, self._live_from()):
            return False
        if job and (job.done() or (not training.warm and frontier == training.effective)):
            return False
        if self._reported_overdue != training:
            self._reported_overdue = training
            log.warning(
                "training is overdue, so forecasts go on without it", site=self.name, due=iso(training.due)
            )
            self.forecasting.report("training overdue", f"due {iso(training.due)}")
        return True

    def _adopt(self, job: TrainingJob) -> Task[None]:
        trained = yield from self.forecasting.result("training", job)
        model, summary = trained or (None, None)
        state_dir, training = self.roster.settings.state_dir, self.state.schedule.pending
        assert training is not None
        name = save_model(state_dir, self.name, model) if model else None
        schedule.conclude_training(self.state, self.roster, name)
        if trained:
            self.state.schedule.failures = 0
        else:
            schedule.plan_retry(self.state, self.roster)
        with transaction(self.db):
            write_state(self.db, self.name, self.state.encode())
            if model and summary:
                record_training(self.db, self.name, TrainingRecord(training.due, training.reason, summary))
        remove_other_models(state_dir, self.name, self.state.schedule.model)
        self._training = None
