"""Hand a site's steps to the workers, and stand in for them when they fail."""

from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import Future
from math import isfinite
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import structlog

from loadvane import clock
from loadvane.clock import DAY, millis
from loadvane.pipeline.advance import Members
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.state import SiteState, Span, Training
from loadvane.store.database import Database, transaction
from loadvane.store.forecasts import Outlook
from loadvane.store.problems import Problem, report_problems
from loadvane.store.steps import step_frame
from loadvane.store.weather import temperature_forecast
from loadvane.units import Quantity, convert
from loadvane.worker import jobs
from loadvane.worker.pool import Workers, why_failed
from loadvane_models.forecast.options import LOOKBACK, TRAINING_WINDOW
from loadvane_models.forecast.profile import profile_forecasts, profile_outlook
from loadvane_models.forecast.summary import ModelSummary

Result = TypeVar("Result")
# Work that pauses, so that one thread can serve every site. It yields the job that it waits for, if any.
Task = Generator[Future[Any] | None, None, Result]
TrainingJob = Future[tuple[bytes | None, ModelSummary]]

log = structlog.get_logger()


def under_alarm(steps: pd.DataFrame, masks: Mapping[str, Sequence[Span]]) -> pd.DataFrame:
    """For each meter in `masks`, which of the steps no model may learn from."""
    masked = pd.DataFrame(False, steps.index, list(masks))
    times = pd.DatetimeIndex(steps.index).as_unit("ms").astype("int64")
    for key, spans in masks.items():
        for onset, end in spans:
            masked[key] |= (times >= onset) & (times < end)
    return masked


class Forecasting:
    def __init__(self, db: Database, site: str, workers: Workers) -> None:
        self._db, self._site, self._workers = db, site, workers
        self.failures: dict[str, str] = {}  # by the kind of job, until one succeeds

    def steps(self, roster: Roster, start: int, end: int) -> pd.DataFrame:
        keys = roster.layout.meters + roster.layout.inputs
        return step_frame(self._db, list(map(int, keys)), roster.site.grid, start, end)

    def turn(self) -> Task[None]:
        """Wait until the forecasting worker has room, before a model is loaded for it."""
        while ahead := self._workers.forecasting.blocked_by():
            yield ahead

    def training_ahead(self) -> Future[Any] | None:
        return self._workers.training.blocked_by()

    def block(
        self, roster: Roster, model: bytes | None, model_from: int, start: int, end: int
    ) -> Task[tuple[pd.DataFrame, Members]]:
        """Each member's forecasts from `start` up to `end`, and the steps from the one before `start`."""
        grid, layout = roster.site.grid, roster.layout
        steps = self.steps(roster, start - millis(LOOKBACK), end)
        first = millis(LOOKBACK) // grid.step
        members = {"profile": profile_forecasts(layout, steps, first)}
        if model is not None and end > model_from:
            first_known = first + max(model_from - start, 0) // grid.step
            job = self._workers.forecasting.submit(jobs.predict, model, layout, steps, first_known)
            members |= (yield from self.result("forecasting", job)) or {}
        return steps.iloc[first - 1 :], members

    def outlook(self, roster: Roster, model: bytes | None, start: int) -> Task[dict[str, list[Outlook]]]:
        layout, index = roster.layout, roster.site.grid.index(start - millis(LOOKBACK), start + DAY)
        steps = self.steps(roster, start - millis(LOOKBACK), start).reindex(index)
        first = len(index) - layout.steps_per_day
        if layout.temperature and roster.quantity(layout.temperature) is Quantity.TEMPERATURE:
            celsius = temperature_forecast(self._db, self._site, index[first:]).to_numpy()
            unit = roster.points[layout.temperature].unit
            steps.loc[index[first:], layout.temperature] = convert(celsius, "°C", unit)
        tables = None
        if model is not None:
            job = self._workers.forecasting.submit(jobs.outlook, model, layout, steps, first)
            tables = yield from self.result("the outlook", job)
        with_weather = np.zeros(layout.steps_per_day, bool)
        if tables and layout.temperature:
            with_weather = steps[layout.temperature].notna().to_numpy()[first:]
        times = range(start, start + DAY, roster.site.grid.step)
        return {
            key: [
                Outlook(time, value, lower, upper, bool(weather))
                for time, (value, lower, upper), weather in zip(
                    times, table.to_numpy().tolist(), with_weather, strict=True
                )
                if isfinite(value + lower + upper)
            ]
            for key, table in (tables or profile_outlook(layout, steps, first)).items()
        }

    def has_drifted(self, state: SiteState) -> Task[bool]:
        errors = {key: meter.errors.ratios for key, meter in state.meters.items()}
        job = self._workers.forecasting.submit(jobs.find_drift, errors)
        has_drifted = yield from self.result("the drift check", job)
        self.failures.pop("the drift check", None)  # it would stand for days, and costs little
        return bool(has_drifted)

    def start_training(
        self, roster: Roster, training: Training, first_step: int, model: bytes | None
    ) -> TrainingJob:
        start = max(first_step, training.due - millis(TRAINING_WINDOW))
        steps = self.steps(roster, start, training.due)
        masked = under_alarm(steps, {key: training.masks.get(key, ()) for key in roster.layout.meters})
        # Seeded by time alone: a backtest of the same readings under another name must train the same model.
        seed = training.due // clock.MINUTE
        previous = model if training.warm else None
        log.info("training", site=self._site, reason=training.reason, until=clock.iso(training.due))
        return self._workers.training.submit(
            jobs.train,
            roster.layout,
            roster.options,
            steps,
            masked,
            seed,
            previous,
            training.reselect,
        )

    def result(self, what: str, job: Future[Result]) -> Task[Result | None]:
        while not job.done():
            yield job
        error = job.exception()
        if error is None:
            self.failures.pop(what, None)
            return job.result()
        if what not in self.failures:
            log.error("a worker failed", site=self._site, job=what, exc_info=error)
        self.failures[what] = f"{what.capitalize()} failed for {self._site}: {why_failed(error)}."
        self.report(f"{what} failed", f"{type(error).__name__}: {error}"[:200])
        return None

    def report(self, reason: str, detail: str) -> None:
        with transaction(self._db):
            report_problems(self._db, [Problem(self._site, reason, 1, clock.now(), detail)])
