"""Decide what a route is told, and when. No I/O and no clock."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta

from msgspec import Struct

from loadvane.alarms.alarm import Alarm, State, Transition
from loadvane.clock import MINUTE, local, millis
from loadvane.config.alarms import DAYS, Severity
from loadvane.config.notify import Route
from loadvane.config.site import Site
from loadvane.notify.notices import News, Notice
from loadvane.store.alarms import Logged
from loadvane_models.detect.conditions import Kind

DIGEST_HOUR = 8
LONGEST_BACKLOG = 30 * MINUTE  # a replay that takes longer is reported in parts
_NO_NEWS = (Transition.ACKNOWLEDGED, Transition.SHELVED, Transition.OUT_OF_SERVICE, Transition.MAINTENANCE)


class Waiting(Struct):
    since: int
    replayed: bool
    is_worse: bool = False


class Told(Struct):
    time: int
    severity: Severity


class Ledger(Struct):
    """What a route knows. An alarm waits once, however often it changes, and is reported as it then is."""

    cursor: int
    digest_at: int  # of the last one
    replayed_at: int = 0  # when a backlog last brought an event
    waiting: dict[str, Waiting] = {}
    told: dict[str, Told] = {}  # of the alarms that have not ended
    unsent: Notice | None = None  # kept as written, so that a repeat is the same


@dataclass(frozen=True)
class Router:
    route: Route
    all_sites: Mapping[str, Site]

    @property
    def sites(self) -> list[str]:
        return list(self.route.sites or self.all_sites)

    def concerns(self, alarm: Alarm) -> bool:
        """Whatever its severity. A dead gateway concerns every meter."""
        meters, kinds = self.route.meters, self.route.kinds
        return (
            self._covers(alarm)
            and (not meters or not alarm.meter or alarm.meter in meters or alarm.part in meters)
            and (not kinds or alarm.kind in kinds)
        )

    def wants(self, alarm: Alarm) -> bool:
        return self.concerns(alarm) and alarm.severity.rank >= self.route.severity.rank

    def take(self, ledger: Ledger, events: Iterable[Logged]) -> None:
        for sequence, recorded, replayed, event in events:
            ledger.cursor, alarm = sequence, event.alarm
            if replayed:
                ledger.replayed_at = recorded
            if event.name not in _NO_NEWS and (alarm.id in ledger.told or self.wants(alarm)):
                waiting = ledger.waiting.setdefault(alarm.id, Waiting(recorded, replayed))
                waiting.is_worse |= event.name is Transition.UPDATED

    def news(
        self, ledger: Ledger, alarms: Iterable[Alarm], now: int, *, hurry: bool
    ) -> list[tuple[News, Alarm]]:
        """What is due, which the ledger then counts as told. `alarms` are those that it names."""
        gather, ready, reminders = 0 if hurry else millis(self.route.gather), [], []
        for alarm in alarms:
            if not self._covers(alarm):
                ledger.waiting.pop(alarm.id, None)
                ledger.told.pop(alarm.id, None)
            elif self._is_quiet(alarm, now):
                continue
            elif waiting := ledger.waiting.get(alarm.id):
                is_replaying = (
                    0 <= now - ledger.replayed_at < gather and now - waiting.since < LONGEST_BACKLOG
                )
                if not (waiting.replayed and is_replaying):
                    ready.append(alarm)
            elif self._needs_reminder(alarm, ledger.told[alarm.id], now):
                reminders.append(alarm)
        if ready and all(0 <= now - ledger.waiting[alarm.id].since < gather for alarm in ready):
            return []
        items = [(news, alarm) for alarm in ready if (news := self._news_of(alarm, ledger))]
        items += [(News.REMINDER, alarm) for alarm in reminders]
        ledger.told |= {alarm.id: Told(now, alarm.severity) for _, alarm in items}
        for alarm in ready:
            del ledger.waiting[alarm.id]
            if alarm.ended is not None:
                ledger.told.pop(alarm.id, None)
        return items

    def is_digest_due(self, ledger: Ledger, now: int) -> bool:
        timezone = self.all_sites[self.sites[0]].timezone
        ledger.digest_at = min(ledger.digest_at, now)  # the clock may have been ahead
        last = local(ledger.digest_at, timezone)
        due = last.replace(hour=DIGEST_HOUR, minute=0, second=0, microsecond=0)
        due += timedelta(days=(DAYS.index(self.route.digest_day) - last.weekday()) % 7)
        if due <= last:
            due += timedelta(weeks=1)
        return self.route.digest and now >= millis(due)

    def _covers(self, alarm: Alarm) -> bool:
        """A health alarm is filed under one site, but concerns them all."""
        return alarm.site in (self.all_sites if alarm.kind is Kind.HEALTH else self.sites)

    def _news_of(self, alarm: Alarm, ledger: Ledger) -> News | None:
        told, is_worse = ledger.told.get(alarm.id), ledger.waiting[alarm.id].is_worse
        if alarm.ended is not None and told:
            return News.CLEARED if self.route.on_clear else None
        if alarm.is_muted:
            return None
        if alarm.ended is not None:
            return News.PASSED if alarm.state is State.CLEARED else None
        if alarm.state is State.LASTING:
            return News.LASTING
        if told is None:
            return News.RAISED
        # Whoever acknowledged it is troubled again only by a higher severity.
        if alarm.acknowledged is not None:
            return News.UPDATED if alarm.severity is not told.severity else None
        return News.UPDATED if is_worse else News.REMINDER

    def _needs_reminder(self, alarm: Alarm, told: Told, now: int) -> bool:
        is_time = self.route.remind and abs(now - told.time) >= millis(self.route.remind_every)
        return is_time and alarm.status == "unacknowledged"

    def _is_quiet(self, alarm: Alarm, now: int) -> bool:
        if (
            self.route.critical_breaks_quiet
            and alarm.severity is Severity.CRITICAL
            and alarm.state is State.OPEN
        ):
            return False
        moment = local(now, self.all_sites[alarm.site].timezone)
        return any(hours.covers(moment) for hours in self.route.quiet)
