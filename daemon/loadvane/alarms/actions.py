"""What an operator can do about alarms."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any
from unicodedata import category

from msgspec import Struct
from msgspec.structs import replace

from loadvane.alarms.alarm import Alarm, Event, State, Transition
from loadvane.alarms.wording import ending, when
from loadvane.clock import DAY, iso
from loadvane.config.alarm_checks import is_metered
from loadvane.config.settings import Settings
from loadvane.errors import ActionError
from loadvane_models.detect.conditions import Kind

LONGEST_SHELF = 90 * DAY
LONGEST_PAUSE = 3660 * DAY
LONGEST_NAME, LONGEST_COMMENT = 100, 2000
# These have no level that could be learned.
_NEVER_NORMAL = (Kind.LIMIT, Kind.SILENT, Kind.GATEWAY)


class Verb(StrEnum):
    ACKNOWLEDGE = "acknowledge"
    SHELVE = "shelve"
    UNSHELVE = "unshelve"
    ACCEPT = "accept"
    DISMISS = "dismiss"
    OUT_OF_SERVICE = "out_of_service"
    MAINTENANCE = "maintenance"
    IN_SERVICE = "in_service"

    @property
    def is_for_meters(self) -> bool:
        return self in (Verb.OUT_OF_SERVICE, Verb.MAINTENANCE, Verb.IN_SERVICE)


class AlarmAction(Struct, frozen=True, tag=True):
    verb: Verb
    site: str
    alarms: tuple[str, ...] = ()  # whole ids
    meter: str | None = None  # for the verbs that are for meters; None is the whole site
    who: str = ""
    comment: str = ""
    until: int | None = None
    start: int | None = None  # of maintenance; None is now

    @property
    def subject(self) -> str:
        return f"{self.site}/{self.meter}" if self.meter else f"All of {self.site}"


def check_action(action: AlarmAction, now: int) -> None:
    verb, until = action.verb, action.until
    if len(action.who) > LONGEST_NAME or len(action.comment) > LONGEST_COMMENT:
        raise ActionError(f"A name may have {LONGEST_NAME} characters, and a comment {LONGEST_COMMENT}.")
    if any(category(character) == "Cs" for character in action.who + action.comment):
        raise ActionError("The name or the comment is not valid Unicode text.")
    if action.start is not None and verb is not Verb.MAINTENANCE:
        raise ActionError("Only maintenance can have a start.")
    if action.start is not None and action.start < now - DAY:
        raise ActionError("The start should be in the future, or in the last day.")
    if until is None:
        if verb in (Verb.SHELVE, Verb.MAINTENANCE):
            raise ActionError("Say when it ends (--for, or 'until' in JSON), so that it cannot be forgotten.")
    elif verb not in (Verb.SHELVE, Verb.MAINTENANCE, Verb.OUT_OF_SERVICE):
        raise ActionError(f'"{verb}" has no end; leave it out.')
    elif until <= max(now, action.start or now):
        raise ActionError("The end should be in the future, and after the start.")
    elif until - now > (longest := LONGEST_SHELF if verb is Verb.SHELVE else LONGEST_PAUSE):
        raise ActionError(f"The end may be at most {longest // DAY} days away.")


def check_meter(settings: Settings, action: AlarmAction, pauses: Iterable[AlarmAction]) -> None:
    if (site := settings.sites.get(action.site)) is None:
        raise ActionError(
            f"There is no site {action.site!r:.80}. The sites are: {', '.join(settings.sites)}."
        )
    if action.meter is not None and not is_metered(site, action.meter):
        raise ActionError(f"{action.site} has no meter {action.meter!r:.80}.")
    is_all_paused = any(pause.site == action.site and pause.meter is None for pause in pauses)
    if action.verb is Verb.IN_SERVICE and action.meter is not None and is_all_paused:
        raise ActionError(f"Alarms are held back for all of {action.site}. Put the whole site in service.")


def refusal(alarm: Alarm, verb: Verb) -> str | None:
    """Why this cannot be done to the alarm, if it cannot."""
    if alarm.ended is not None and not (verb is Verb.DISMISS and alarm.state is State.CLEARED):
        return f"is already {alarm.state}"
    if verb is Verb.ACKNOWLEDGE and alarm.acknowledged is not None:
        return "is already acknowledged"
    if verb is Verb.UNSHELVE and alarm.shelved_until is None:
        return "is not shelved"
    if verb in (Verb.ACCEPT, Verb.DISMISS) and alarm.kind is Kind.HEALTH:
        return "is about loadvane itself, and ends when its cause does; acknowledge or shelve it"
    if verb is Verb.ACCEPT and alarm.kind in _NEVER_NORMAL:
        advice = "change the limit" if alarm.kind is Kind.LIMIT else "take the meter out of service"
        return f"cannot become normal; {advice} instead"
    return None


def act_on(alarm: Alarm, action: AlarmAction, now: int) -> Event | None:
    if alarm.id not in action.alarms or refusal(alarm, action.verb):
        return None
    match action.verb:
        case Verb.ACKNOWLEDGE:
            name, alarm = (
                Transition.ACKNOWLEDGED,
                replace(alarm, acknowledged=now, acknowledged_by=action.who),
            )
        case Verb.SHELVE:
            name, alarm = Transition.SHELVED, replace(alarm, shelved_until=action.until)
        case Verb.UNSHELVE:
            name, alarm = Transition.UNSHELVED, replace(alarm, shelved_until=None)
        case Verb.ACCEPT:
            name, alarm = Transition.ACCEPTED, ended(alarm, State.ACCEPTED, now)
        case Verb.DISMISS:
            name, alarm = Transition.DISMISSED, ended(alarm, State.DISMISSED, now)
        case _:
            return None
    return Event(name, now, alarm, action.who, action.comment or None)


def apply_to_closed(alarms: Iterable[Alarm], action: AlarmAction, now: int) -> list[Event]:
    """Act on stored alarms that no annunciator holds: those that have ended, and health alarms."""
    events = (act_on(a, action, now) for a in alarms if a.ended is not None or a.kind is Kind.HEALTH)
    return [event for event in events if event]


def ended(alarm: Alarm, state: State, now: int) -> Alarm:
    message = f"{alarm.recap} {ending(alarm.kind, state)}"
    return replace(
        alarm, state=state, message=message, cleared=alarm.cleared or now, ended=alarm.ended or now
    )


def outcome_of(action: AlarmAction, events: Sequence[Event]) -> str:
    """What to tell the operator. It is an error if an action on alarms changed none."""
    if action.verb.is_for_meters:
        result = {Verb.MAINTENANCE: "is booked for maintenance", Verb.IN_SERVICE: "is in service"}
        return f"{action.subject} {result.get(action.verb, 'is out of service')}."
    if not events:
        raise ActionError(f"There was nothing to {action.verb}: the alarm has changed or ended meanwhile.")
    subject = events[0].alarm.id if len(events) == 1 else f"{len(events)} alarms"
    return f"{events[0].name.capitalize()} {subject}."


def pauses_in_force(changes: Iterable[AlarmAction], now: int) -> list[AlarmAction]:
    """Of the actions on meters, in the order taken, those that hold alarms back now or will do."""
    pauses: list[AlarmAction] = []
    for change in changes:
        if change.verb is Verb.IN_SERVICE:
            pauses = [p for p in pauses if p.site != change.site or change.meter not in (None, p.meter)]
        elif change.until is None or change.until > now:
            pauses.append(change)
    return pauses


def pause_record(pause: AlarmAction) -> dict[str, Any]:
    times = {"start": pause.start and iso(pause.start), "until": pause.until and iso(pause.until)}
    names = {"site": pause.site, "meter": pause.meter, "reason": pause.verb.value}
    return names | times | {"who": pause.who, "comment": pause.comment}


def pause_line(pause: AlarmAction, timezone: str) -> str:
    start = f" from {when(pause.start, timezone)}" if pause.start else ""
    end = f" until {when(pause.until, timezone)}" if pause.until else ""
    reason = ": ".join(filter(None, [pause.who, pause.comment]))
    return f"{pause.subject}: {pause.verb.replace('_', ' ')}{start}{end} ({reason})"
