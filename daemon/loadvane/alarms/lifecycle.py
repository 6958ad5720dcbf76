"""Turn conditions and operators' actions into alarm events, after ISA-18.2."""

from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from loadvane.alarms import wording
from loadvane.alarms.actions import AlarmAction, Verb, act_on, ended
from loadvane.alarms.alarm import Alarm, Event, State, Transition, alarm_id
from loadvane.alarms.sizing import Tally, figures_of, latest_excess, severity_of
from loadvane.alarms.watched import Watched
from loadvane.clock import DAY
from loadvane_models.detect.conditions import Condition, Kind

WORSE = 1.5  # times its size when it was last announced
PAUSES_KEPT = 30 * DAY  # a backlog from the time of a pause may still come


class Pause(Struct):
    reason: Transition
    start: int
    end: int | None
    part: str | None = None  # the name of the sub-meter that it is confined to
    is_inherited: bool = False  # from the site, or from a sub-meter's parent


class Fault(Struct):
    """A condition, from its first report to its last."""

    tally: Tally = field(default_factory=Tally)
    alarm: Alarm | None = None  # None while a pause holds it back
    held: bool = False
    announced_size: float = 0.0


class Annunciator(Struct):
    """The alarms of one point, or of a site as a whole."""

    faults: dict[str, Fault] = {}  # by the condition's key
    silence: Fault | None = None
    pauses: list[Pause] = []

    def observe(self, watched: Watched, step_end: int, conditions: Sequence[Condition]) -> list[Event]:
        """Take all that is wrong as of a judged step. What is no longer among it has cleared."""
        if not conditions and not self.faults:
            return []
        keys = {condition.key for condition in conditions}
        gone = [self.faults.pop(key) for key in list(self.faults) if key not in keys]
        events = [event for fault in gone for event in _clear(fault, step_end)]
        for condition in conditions:
            fault = self.faults.setdefault(condition.key, Fault())
            fault.tally.add(watched, step_end, condition)
            events += self._report(watched, fault, condition, step_end - watched.step, step_end, step_end)
        return events

    def warn(self, watched: Watched, now: int, condition: Condition) -> list[Event]:
        """Raise an alarm within the step that the condition began in, with the id that its end would give."""
        fault = self.faults.setdefault(condition.key, Fault())
        return self._report(watched, fault, condition, condition.onset, now, condition.onset + watched.step)

    def set_silence(self, watched: Watched, now: int, condition: Condition | None) -> list[Event]:
        """None means that readings are back."""
        if condition is None:
            fault, self.silence = self.silence, None
            return _clear(fault, now) if fault else []
        self.silence = self.silence or Fault()
        # It is raised by the clock, so its onset is what a replay would repeat.
        return self._report(watched, self.silence, condition, now - 1, now, condition.onset)

    def tick(self, watched: Watched, now: int) -> list[Event]:
        """Let shelves expire, and pauses begin and end."""
        events = []
        for fault, alarm in self._listed():
            # Shelves expire so that a forgotten one cannot hide a fault.
            if alarm.shelved_until is not None and alarm.shelved_until <= now:
                alarm = replace(alarm, shelved_until=None)
                events.append(Event(Transition.UNSHELVED, now, alarm))
            paused = self._pause(watched, alarm.part, now, now + 1)
            if paused is not alarm.paused:
                alarm = replace(alarm, paused=paused)
                events.append(Event(paused or Transition.IN_SERVICE, now, alarm))
            fault.alarm = alarm
        return events

    def apply(self, watched: Watched, action: AlarmAction, now: int) -> list[Event]:
        if action.site != watched.site:
            return []
        if action.verb.is_for_meters:
            due = self.tick(watched, now)
            self._change_service(watched, action, now)
            who, comment = action.who, action.comment or None
            return due + [replace(event, who=who, comment=comment) for event in self.tick(watched, now)]
        events = []
        for fault, alarm in self._listed():
            if event := act_on(alarm, action, now):
                # After a verdict it stays here, ended, so that a condition that lingers raises nothing.
                fault.alarm = event.alarm
                events.append(event)
        return events

    def retire(self, now: int) -> list[Event]:
        """Clear all that is listed, for a point that is no longer watched."""
        events = [event for fault, _ in self._listed() for event in _clear(fault, now)]
        self.faults, self.silence = {}, None
        return events

    def tracks(self, key: str) -> bool:
        return key in self.faults

    @property
    def alarms(self) -> list[Alarm]:
        """Those that are open, and the lasting changes."""
        return [alarm for _, alarm in self._listed()]

    def _listed(self) -> list[tuple[Fault, Alarm]]:
        faults = (*self.faults.values(), self.silence)
        return [(f, f.alarm) for f in faults if f and f.alarm and f.alarm.ended is None]

    def _report(
        self, watched: Watched, fault: Fault, condition: Condition, start: int, now: int, step: int
    ) -> list[Event]:
        """The condition held from `start` to `now`. If that raises an alarm, `step` goes into its id."""
        before = fault.alarm
        if before is None:
            part = None if condition.part is None else watched.part(condition.part).name
            if self._pause(watched, part, start, now) or (fault.held and _has_subsided(condition)):
                fault.held = True
                return []
            alarm = self._new_alarm(watched, condition, part, now, step)
        elif before.ended is None:
            alarm = before
        else:
            return []
        alarm = _described(watched, alarm, condition, fault.tally)
        events, size = [], fault.tally.size(condition)
        if before is None or _is_worse(before, alarm, size > WORSE * fault.announced_size):
            events.append(Event(Transition.UPDATED if before else Transition.RAISED, now, alarm))
            # Averages take hours to catch up with a jump, and that is not the fault getting worse.
            fault.announced_size = max(size, abs(latest_excess(condition)))
        if condition.lasting and alarm.state is State.OPEN:
            alarm = replace(alarm, state=State.LASTING, cleared=now)
            events.append(Event(Transition.LASTING, now, alarm))
        fault.alarm = alarm
        return events or ([] if alarm == before else [Event(Transition.REFRESHED, now, alarm)])

    def _new_alarm(
        self, watched: Watched, condition: Condition, part: str | None, now: int, step: int
    ) -> Alarm:
        identity = (watched.site, watched.meter, part, condition.kind, step)
        is_taken = any(alarm.id == alarm_id(*identity) for alarm in self.alarms)
        return Alarm(
            id=alarm_id(*identity, condition.key) if is_taken else alarm_id(*identity),
            site=watched.site,
            meter=watched.meter,
            point=watched.point,
            key=condition.key,
            kind=condition.kind,
            part=part,
            onset=condition.onset,
            raised=now,
        )

    def _pause(self, watched: Watched, part: str | None, start: int, end: int) -> Transition | None:
        """Why alarms are held back at some time from `start` to `end`, if they are."""
        windows = watched.maintenance
        if part is not None:
            windows += tuple(
                w for each in watched.parts.values() if each.name == part for w in each.maintenance
            )
        for pause in [*self.pauses, *(Pause(Transition.MAINTENANCE, *window) for window in windows)]:
            if pause.part in (None, part) and pause.start < end and (pause.end is None or start < pause.end):
                return pause.reason
        return None

    def _change_service(self, watched: Watched, action: AlarmAction, now: int) -> None:
        part = None if action.meter in (None, watched.meter, watched.parent) else action.meter
        if part and not any(each.name == part for each in watched.parts.values()):
            return
        self.pauses = [pause for pause in self.pauses if pause.end is None or pause.end > now - PAUSES_KEPT]
        is_inherited = action.meter not in (watched.meter, part) or action.meter is None
        if action.verb is not Verb.IN_SERVICE:
            reason = Transition(action.verb)
            self.pauses.append(Pause(reason, action.start or now, action.until, part, is_inherited))
            return
        for pause in self.pauses:
            if action.meter is None or (pause.part, pause.is_inherited) == (part, is_inherited):
                pause.end = min(now, pause.end or now)
        self.pauses = [pause for pause in self.pauses if pause.end is None or pause.start < pause.end]


def _described(watched: Watched, alarm: Alarm, condition: Condition, tally: Tally) -> Alarm:
    figures = figures_of(watched, condition, tally)
    message, recap = wording.messages(
        watched, condition, figures, watched.measure.rate(tally.size(condition))
    )
    return replace(
        alarm,
        meter=watched.meter,
        kind=condition.kind,
        onset=condition.onset,
        # It never falls, so that whoever was told of the alarm also hears how it ends.
        severity=max(alarm.severity, severity_of(watched, condition, tally), key=lambda s: s.rank),
        title=wording.title(watched, condition),
        message=message,
        recap=recap,
        figures=figures,
    )


def _is_worse(before: Alarm, alarm: Alarm, has_grown: bool) -> bool:
    if alarm.state is not State.OPEN:
        return False
    has_grown |= alarm.kind is Kind.LIMIT and before.kind is not Kind.LIMIT
    return alarm.severity is not before.severity or (has_grown and not alarm.kind.is_meter_fault)


def _has_subsided(condition: Condition) -> bool:
    """A deviation outlives its cause by some hours, and must not raise an alarm about finished work."""
    if condition.kind.is_meter_fault or condition.is_against_limit:
        return False
    return latest_excess(condition) * condition.excess < condition.excess**2 / 2


def _clear(fault: Fault, now: int) -> list[Event]:
    if fault.alarm is None or fault.alarm.ended is not None:
        return []
    return [Event(Transition.CLEARED, now, ended(fault.alarm, State.CLEARED, max(now, fault.alarm.raised)))]
