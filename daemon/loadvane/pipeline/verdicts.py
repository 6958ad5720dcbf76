"""What an operator's action does to the state. Pure, like `advance`."""

from collections.abc import Sequence

from loadvane.alarms.actions import AlarmAction, apply_to_closed
from loadvane.alarms.alarm import Alarm, Transition
from loadvane.pipeline.advance import Progress
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.state import SiteState


def act(state: SiteState, roster: Roster, action: AlarmAction, named: Sequence[Alarm], now: int) -> Progress:
    """`named` are the stored alarms that the action names, which may have closed."""
    state, events = state.copy(), apply_to_closed(named, action, now)
    for key, watched in roster.watched.items():
        events += state.point(key).annunciator.apply(watched, action, now)
    for event in events:
        key, condition = str(event.alarm.point), event.alarm.key
        if event.name not in (Transition.ACCEPTED, Transition.DISMISSED) or key not in state.meters:
            continue
        meter = state.meters[key]
        state.point(key).masks.pop(condition, None)
        if event.name is Transition.ACCEPTED:
            meter.comparator.accept(condition)
            state.point(key).accepted_at.append(meter.cursor)
        else:
            meter.comparator.dismiss(condition)
    return Progress(state, events)
