"""What an operator's action does to the state. Pure, like `advance`."""

from collections.abc import Sequence

from loadvane.alarms.actions import AlarmAction, apply_to_closed
from loadvane.alarms.alarm import Alarm, Transition
from loadvane.pipeline.advance import Progress, accept
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.state import SiteState


def act(state: SiteState, roster: Roster, action: AlarmAction, named: Sequence[Alarm], now: int) -> Progress:
    """`named` are the stored alarms that the action names, which may have closed."""
    state, events = state.copy(), apply_to_closed(named, action, now)
    for key, watched in roster.watched.items():
        events += state.point(key).annunciator.apply(watched, action, now)
    for event in events:
        key, condition = str(event.alarm.point), event.alarm.key
        if (meter := state.meters.get(key)) is None:
            continue
        if event.name is Transition.ACCEPTED:
            accept(meter, condition)
            state.point(key).accepted_at.append(meter.cursor)
        elif event.name is Transition.DISMISSED:
            meter.comparator.dismiss(condition)
            meter.masks.pop(condition, None)
    return Progress(state, events)
