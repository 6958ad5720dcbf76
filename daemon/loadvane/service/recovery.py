"""Mend a damaged database, and give a site whose state was lost a new one from what the other tables know."""

import structlog

from loadvane import clock
from loadvane.alarms.alarm import Alarm, State
from loadvane.alarms.lifecycle import Annunciator, Fault
from loadvane.config.settings import Settings
from loadvane.pipeline.advance import Progress
from loadvane.pipeline.runner import SiteRunner
from loadvane.pipeline.state import SITE_KEY, SiteState
from loadvane.store.alarms import find_alarms, service_changes
from loadvane.store.database import open_database
from loadvane.store.faults import Trouble
from loadvane.store.integrity import remove_garbled
from loadvane.store.points import points_of
from loadvane.store.salvage import salvage
from loadvane.store.standings import read_standings
from loadvane.store.states import sites_that_lost_their_state
from loadvane.worker.pool import Workers
from loadvane_models.detect.conditions import Kind

log = structlog.get_logger()


def mend(settings: Settings, trouble: Trouble) -> None:
    if trouble is Trouble.DAMAGED:
        log.error("the damaged database was replaced", tables_not_read_whole=salvage(settings.state_dir))
    if tables := remove_garbled(settings.state_dir, SiteState.decode):
        log.error("damaged records were removed", tables=tables)


def replace_lost_states(settings: Settings) -> None:
    """For the holder of the lock, while no pipeline runs."""
    with open_database(settings.state_dir) as db:
        for site in sites_that_lost_their_state(db).intersection(settings.sites):
            log.error("the site's state was lost, so its history is learned again", site=site)
            runner = SiteRunner(db, settings, site, Workers.inline())
            runner.commit(_recalled(runner))


def _recalled(runner: SiteRunner) -> Progress:
    """What was learned comes back from the steps. What people have been told, and have said, is put back."""
    db, roster, progress = runner.db, runner.roster, Progress(runner.state)
    state = progress.state
    for point, standing in read_standings(db).items():
        if str(point) in roster.names:
            state.point(str(point)).muted_until = standing.judged_until
    for change in service_changes(db):
        for key, watched in roster.watched.items():
            state.point(key).annunciator.apply(watched, change, change.start or 0)
    for alarm in find_alarms(db, sites=[runner.name]):
        own = state.point(SITE_KEY if alarm.point is None else str(alarm.point))
        if alarm.state is State.ACCEPTED:
            own.accepted_at.append(roster.site.grid.floor(alarm.ended or 0))
        elif alarm.ended is None and alarm.kind in (Kind.SILENT, Kind.GATEWAY):
            if _recall_silence(runner, alarm):
                own.annunciator.silence = Fault(alarm=alarm)
            else:  # it ends here, and is raised anew if the silence goes on
                progress.events += Annunciator(silence=Fault(alarm=alarm)).retire(clock.now())
        elif alarm.ended is None and alarm.kind is not Kind.HEALTH:
            # Whoever was told of it is not told again that it has grown from nothing.
            own.annunciator.faults[alarm.key] = Fault(
                alarm=alarm, announced_size=abs(alarm.figures.excess or 0)
            )
    return progress


def _recall_silence(runner: SiteRunner, alarm: Alarm) -> bool:
    """Whether the points that the alarm is about are known, so that the vigil can end it when they return."""
    heard_at = {
        str(stored.id): stored.heard_at or 0
        for stored in points_of(runner.db, runner.name)
        if (point := runner.roster.points.get(str(stored.id)))
        and point.topic
        and (point.silent_after or not point.on_change)
    }
    silences = runner.state.silences
    if alarm.kind is Kind.SILENT and str(alarm.point) in heard_at:
        silences.alone[str(alarm.point)] = alarm.onset
        return True
    # Which points stopped together is not stored elsewhere, and is plain only if all of them did.
    if alarm.kind is Kind.GATEWAY and heard_at and max(heard_at.values()) <= alarm.onset:
        silences.together = dict.fromkeys(heard_at, alarm.onset)
        return True
    return False
