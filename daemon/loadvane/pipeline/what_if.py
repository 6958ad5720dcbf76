"""Judge a site's stored steps again at other sensitivities. Nothing is written."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd
from msgspec import structs

from loadvane.alarms.alarm import Alarm
from loadvane.clock import millis
from loadvane.config.settings import Settings
from loadvane.pipeline.advance import Members, advance
from loadvane.pipeline.enrolment import enrol, mute
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.state import SiteState
from loadvane.store.database import Database
from loadvane.store.forecasts import forecasts_between
from loadvane.store.spool import stored_range
from loadvane.store.standings import read_standings
from loadvane.store.steps import step_frame
from loadvane_models.forecast.blend import CLUSTER_ENSEMBLE, GA_TCN, PROFILE
from loadvane_models.forecast.options import LOOKBACK
from loadvane_models.forecast.profile import profile_forecasts


def alarms_at(
    db: Database, settings: Settings, site_name: str, start: int, factors: Sequence[float]
) -> Iterator[list[Alarm]]:
    """For each factor on the meters' `false_alarms_per_month`, the alarms from `start` on, oldest first.

    The forecasts stay as they were issued: no model is trained again with these other alarms masked.
    """
    roster, state = Roster.load(db, settings, site_name), SiteState()
    ranges = {key: span for key in roster.layout.meters if (span := stored_range(db, "steps", int(key)))}
    mute(state, roster, roster.names, start)
    enrol(state, roster, {key: first for key, (first, _) in ranges.items()})
    # The last stored step may not have ended, and then it was not judged.
    judged = {str(point): standing.judged_until for point, standing in read_standings(db).items()}
    until = {key: judged.get(key, last + roster.site.grid.step) for key, (_, last) in ranges.items()}
    first = min(meter.cursor for meter in state.meters.values())
    steps, members = _steps_and_members(db, roster, first, max(until.values()))
    for factor in factors:
        progress = advance(state, _scaled(roster, factor), steps, members, until)
        yield list({event.alarm.id: event.alarm for event in progress.events}.values())


def _steps_and_members(db: Database, roster: Roster, start: int, end: int) -> tuple[pd.DataFrame, Members]:
    layout, grid = roster.layout, roster.site.grid
    points = list(map(int, layout.meters + layout.inputs))
    steps, first = step_frame(db, points, grid, start - millis(LOOKBACK), end), millis(LOOKBACK) // grid.step
    issued = {key: forecasts_between(db, int(key), start, end) for key in layout.meters}
    # The profile's are made again, because muted history has no stored forecasts.
    members = {PROFILE: profile_forecasts(layout, steps, first)}
    for model in (GA_TCN, CLUSTER_ENSEMBLE):
        members[model] = pd.DataFrame({key: table[model] for key, table in issued.items()})
    return steps.iloc[first - 1 :], members


def _scaled(roster: Roster, factor: float) -> Roster:
    scaled = replace(roster)
    for key, watched in roster.watched.items():
        budget = watched.policy.false_alarms_per_month * factor
        policy = structs.replace(watched.policy, false_alarms_per_month=budget)
        scaled.watched[key] = replace(watched, policy=policy)
    return scaled
