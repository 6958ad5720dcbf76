"""What was used above normal in alarms, and what that cost."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from loadvane.alarms.alarm import Alarm, State
from loadvane_models.detect.conditions import Kind


@dataclass(frozen=True)
class Waste:
    """Totals by currency, and by unit. Meters without a tariff count in `amounts` only."""

    costs: dict[str, float] = field(default_factory=dict)
    amounts: dict[str, float] = field(default_factory=dict)


def is_waste(alarm: Alarm) -> bool:
    # What lies beyond a limit may be normal, or be in another alarm.
    is_against_limit = alarm.kind is Kind.LIMIT and alarm.figures.normal is None
    return not is_against_limit and (alarm.figures.amount or 0) > 0 and alarm.state is not State.DISMISSED


def waste_of(alarms: Iterable[Alarm], share: Callable[[Alarm], float] = lambda _: 1.0) -> Waste:
    """`share` says how much of each alarm counts."""
    costs, amounts = defaultdict[str, float](float), defaultdict[str, float](float)
    for alarm in filter(is_waste, alarms):
        if counted := share(alarm):
            figures = alarm.figures
            amounts[figures.amount_unit] += counted * (figures.amount or 0)
            if figures.cost and figures.currency:
                costs[figures.currency] += counted * figures.cost
    return Waste(dict(costs), dict(amounts))
