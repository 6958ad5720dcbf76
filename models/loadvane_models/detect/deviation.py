"""An open deviation: whether it goes on, what kind it is, and what shape it has."""

from math import sqrt

from msgspec import Struct, field

from loadvane_models.detect.account import Account
from loadvane_models.detect.conditions import Kind, Policy
from loadvane_models.detect.expectation import Expectation, Normal
from loadvane_models.detect.step import Day, Step

_HOLD_SIZE, _HOLD_SPREADS = 0.064, 0.95
_HOLD_GROWTH = 0.3  # a day: an expectation that stands still goes stale
_HOLD_LOW = 2.2
_HOLD_LEAST, _HOLD_MOST = 0.25, 0.85  # of the deviation's own size
_STILL_THERE = 0.9
_OFF_HOURS_LEAST, _OFF_HOURS_MOST, _OFF_PER_HOUR = 1.3, 7.0, 0.3
_RECURRING_OFF_HOURS = 24
_RELAPSE = 0.45  # hours of quiet that one hour of excess undoes
_BUSIER, _QUIETER, _DAY_OFF = 0.17, 0.7, 0.03
_SUDDEN_HOURS, _ONE_DAY_HOURS = 6, 16
_HOLD_DAILY, _DAILY_OFF_HOURS = 0.5, 2
_PLAIN_SPREADS = 4.0
_REVERSED_SPREADS, _REVERSED_SIZE = 2.5, 0.15
_SHAPE_RATE = 0.35


def hold_level(normal: Normal, size: float, policy: Policy) -> float:
    """The excess above which a step counts as part of a deviation."""
    floor = _HOLD_SIZE * size if policy.floor is None else min(_HOLD_SIZE * size, policy.floor / 2)
    return max(floor, _HOLD_SPREADS * normal.spread)


class Loads(Struct):
    """The mean and spread of the expected load at which the excess came, weighted by that excess."""

    weight: float = 0.0
    total: float = 0.0
    squares: float = 0.0

    def add(self, expected: float, excess: float) -> None:
        self.weight += excess
        self.total += excess * expected
        self.squares += excess * expected**2

    def likeness(self, expected: float, excess: float, active_hours: float) -> float:
        """How much a normal step at this load says. A normal day does not show that the nights are mended."""
        if not self.weight:
            return 1.0
        mean = self.total / self.weight
        reach = 1.1 * sqrt(max(0.0, self.squares / self.weight - mean**2)) + 0.3 * excess
        if expected < mean - reach:
            # A fault of working hours must outlast the night, and once it has come again, the weekend.
            return (
                _QUIETER
                if active_hours <= _SUDDEN_HOURS
                else _BUSIER
                if active_hours < _ONE_DAY_HOURS
                else _DAY_OFF
            )
        return _BUSIER if expected > mean + reach else 1.0


class Deviation(Struct):
    account: Account
    sign: int
    recurring: bool = False  # it came back soon after clearing, so it is given longer to come back again
    confirmed: bool = True  # False from an early warning until its step is judged
    jump: float = 0.0  # the largest excess of an early warning, which its step's mean may understate
    daily_hours: tuple[int, ...] = ()  # if it comes only in these, no others can show that it is over
    steps: int = 0  # since the onset, gaps included
    open_hours: float = 0.0
    active_hours: float = 0.0
    active_excess: float = 0.0  # the mean over the active hours, without sign
    quiet_hours: float = 0.0  # weighted by how much each says
    quiet_steps: int = 0
    stopped: bool = False  # it was plainly seen to end, and is not just hidden by the time of day
    loads: Loads = field(default_factory=Loads)
    shape: dict[int, float] = {}  # the recent excess, by slot

    def record(self, step: Step, expectation: Expectation) -> None:
        """Add a step to the totals."""
        self.steps += 1
        if step.value is None or step.expected is None:
            self.account.add_gap()
            return
        effect = expectation.effect(step)
        self.account.add(step.value, step.expected)
        self.account.add_parts(expectation.parts.excesses(step, effect))
        if step.temperatures is not None:
            explained = expectation.weather_may_explain(step, effect, self.sign)
            self.account.weather = (self.account.weather or 0.0) + explained
        known = self.shape.get(step.slot, step.excess)
        self.shape[step.slot] = known + _SHAPE_RATE * (step.excess - known)

    def note_excess(self, expected: float, excess: float, hours: float) -> None:
        self.active_hours += hours
        self.active_excess += (excess - self.active_excess) * hours / self.active_hours
        self.loads.add(expected, excess)
        self.account.mark()
        self.quiet_steps = 0

    def goes_on(
        self, step: Step, value: float, normal: Normal, expectation: Expectation, policy: Policy
    ) -> bool:
        hours, excess = policy.step_minutes / 60, self.sign * normal.beyond(value)
        self.open_hours += hours
        hold = hold_level(normal, expectation.size.value, policy) * (1.0 if self.sign > 0 else _HOLD_LOW)
        stale = _HOLD_SPREADS * normal.spread * (1 + _HOLD_GROWTH * self.open_hours / 24)
        hold = max(hold, _HOLD_LEAST * self.active_excess, min(stale, _HOLD_MOST * self.active_excess))
        telling = hours * expectation.steadiness(normal)
        if self.daily_hours:
            telling = hours * (step.hour in self.daily_hours)
            hold = max(hold, _HOLD_DAILY * self.active_excess)
        if excess > hold:
            self.note_excess(normal.expected, excess, hours)
            self.quiet_hours = max(0.0, self.quiet_hours - _RELAPSE * telling)
            self.confirmed = True
            return True
        # A holiday or the weather may excuse the excess, but while it is all there nothing is mended.
        if (
            self.sign * (value - normal.expected) > max(hold, _STILL_THERE * self.active_excess)
            and self.confirmed
        ):
            self.quiet_steps = 0
            self.account.mark()
            return True
        self.quiet_steps += 1
        if self.daily_hours:
            self.quiet_hours += telling
            return self.quiet_hours < _DAILY_OFF_HOURS
        if self.quiet_steps == 1:
            self.stopped = self._has_stopped(expectation.pending, normal)
        likeness = self.loads.likeness(normal.expected, self.active_excess, self.active_hours)
        self.quiet_hours += max(hours, telling) if self.stopped else telling * likeness
        if self.recurring and self.quiet_steps * hours < _RECURRING_OFF_HOURS:
            return self.confirmed
        needed = min(_OFF_HOURS_MOST, _OFF_HOURS_LEAST + _OFF_PER_HOUR * self.active_hours)
        return self.confirmed and self.quiet_hours < needed

    def is_reversed(self, step: Step, normal: Normal, size: float) -> bool:
        """Whether the load is now far off on the other side, which waiting to clear must not hide.

        A trip amid a fault that wastes energy does not mend it.
        """
        if step.value is None:
            return False
        is_waning = self.sign < 0 or (self.quiet_hours > 0 and self.active_hours < _ONE_DAY_HOURS)
        far = max(_REVERSED_SPREADS * normal.spread, _REVERSED_SIZE * size)
        return is_waning and -self.sign * normal.beyond(step.value) > far

    def revise_kind(self, step: Step, levels: dict[int, float]) -> None:
        """A kind only ever becomes more specific, so that the wording does not flap."""
        account = self.account
        if account.kind is Kind.SUDDEN and self.active_hours > _SUDDEN_HOURS:
            account.kind = Kind.SUSTAINED
        general = account.kind in (Kind.SUDDEN, Kind.SUSTAINED)
        if general and self.sign > 0 and not self.quiet_steps and self._is_lost_setback(step, levels):
            account.kind = Kind.SETBACK

    def shifts(self, levels: dict[int, float]) -> dict[int, float]:
        """The excess for every slot. One not yet seen takes that of the seen slot nearest in load."""
        if self.jump and self.steps <= 1:
            return dict.fromkeys(levels, self.jump)
        seen = [slot for slot in self.shape if slot in levels]
        if not seen:
            return {}
        return {
            slot: self.shape[slot if slot in self.shape else min(seen, key=lambda s: abs(levels[s] - level))]
            for slot, level in levels.items()
        }

    def _has_stopped(self, steps: list[Step], normal: Normal) -> bool:
        """Whether a first, unbroken stretch has ended, while the building's routine stayed as it was."""
        if len(steps) < 2 or (before := steps[-2]).expected is None or self.recurring:
            return False
        fall = self.sign * (before.excess - steps[-1].excess)
        is_plain = fall > max(_PLAIN_SPREADS * normal.spread, 2 * abs(normal.expected - before.expected))
        return is_plain and not self.quiet_hours and self.active_hours < _ONE_DAY_HOURS

    def _is_lost_setback(self, step: Step, levels: dict[int, float]) -> bool:
        low, high = min(levels.values()), max(levels.values())
        if step.day > Day.REST:
            operation = levels.get(step.minute, low) - levels.get(step.slot, low)
            return operation > (high - low) / 2 and step.excess < 1.5 * operation
        quiet = [self.shape[slot] for slot in self.shape if levels.get(slot, high) < low + (high - low) / 4]
        busy = [self.shape[slot] for slot in self.shape if levels.get(slot, low) > high - (high - low) / 4]
        if min(len(quiet), len(busy)) < len(levels) / 12 or high - low < 0.15 * abs(high):
            return False
        return sum(busy) / len(busy) < sum(quiet) / len(quiet) / 3
