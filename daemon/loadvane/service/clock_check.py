"""Whether the clock can be trusted yet. While it cannot, readings are better left at the broker."""

import time
from datetime import UTC, datetime

from loadvane import clock
from loadvane.clock import MINUTE, SECOND, iso, millis
from loadvane.config.settings import Settings
from loadvane.errors import ActionError
from loadvane.pipeline.advance import Progress
from loadvane.pipeline.enrolment import return_to
from loadvane.pipeline.lock import exclusive
from loadvane.pipeline.runner import SiteRunner
from loadvane.store.corrections import remove_future
from loadvane.store.database import open_database, transaction
from loadvane.store.intake import Presence
from loadvane.worker.pool import Workers

NEVER_SET_BEFORE = millis(datetime(2020, 1, 1, tzinfo=UTC))
BEHIND = 10 * MINUTE
# It may be the earlier time that was wrong, so the wait is not for ever.
PATIENCE_SECONDS = 600
# A computer with no clock of its own goes on from when it last ran, until the network corrects it.
SETTING_SECONDS = 180


def forget_future(settings: Settings, now: int) -> int:
    """Only a person can say whether the clock was ahead then, or is behind now. Counts the readings."""
    if now < NEVER_SET_BEFORE:
        raise ActionError(f"The clock says {iso(now)}. Set it first.")
    with exclusive(settings.state_dir), open_database(settings.state_dir) as db:
        with transaction(db):
            removed = remove_future(db, now)
        for name in settings.sites:
            runner = SiteRunner(db, settings, name, Workers.inline())
            return_to(runner.state, runner.roster, now)
            runner.commit(Progress(runner.state))
    return removed


class ClockCheck:
    def __init__(self) -> None:
        self._behind_since: float | None = None

    def doubt(self, presence: Presence | None) -> str | None:
        now, uptime = clock.now(), time.monotonic()
        advice = "Readings wait at the broker. Check this computer's clock and its time server."
        if now < NEVER_SET_BEFORE:
            return f"The clock says {iso(now)}, so it has not been set. {advice}"
        if presence is None:
            return None
        if now < presence.time - BEHIND:
            self._behind_since = self._behind_since or uptime
            if uptime - self._behind_since < PATIENCE_SECONDS:
                return f"The clock says {iso(now)}, but it has already been {iso(presence.time)}. {advice}"
            return None
        self._behind_since = None
        booted = now - round(uptime * SECOND)
        if presence.boot != clock.boot_id() and booted < presence.time + BEHIND and uptime < SETTING_SECONDS:
            return "Just after a boot, the clock may not be set yet. Readings wait at the broker."
        return None
