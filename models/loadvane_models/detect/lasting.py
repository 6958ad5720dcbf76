"""A deviation that outlasted its alarm. It is still measured against the old level."""

from msgspec import Struct

from loadvane_models.detect.account import Account
from loadvane_models.detect.expectation import Expectation
from loadvane_models.detect.profile import Profile
from loadvane_models.detect.step import Step

MOST_LASTING = 3
_RECENT_DAYS = 28
_RETURN_HOURS = 36
_RETURNED = 0.3  # of the change


class LastingChange(Struct):
    account: Account
    old: Profile
    period: str
    day: int
    shifts: dict[int, float]  # from the old level to the new one, by slot
    # Running means of excess times shift, and of shift squared: their ratio is the part still there.
    present: float
    full: float

    @classmethod
    def of(
        cls, account: Account, old: Profile, expectation: Expectation, shifts: dict[int, float]
    ) -> "LastingChange":
        full = sum(shift**2 for shift in shifts.values()) / max(len(shifts), 1)
        return cls(account, old, expectation.period, expectation.today, shifts, full, full)

    def has_returned(self, slot: int, excess: float, hours: float) -> bool:
        shift = self.shifts.get(slot, 0.0)
        # No step counts for more than the change itself, or for less than none of it: a trip is no return.
        self.present += (min(max(excess * shift, 0.0), 1.5 * shift**2) - self.present) * hours / _RETURN_HOURS
        self.full += (shift**2 - self.full) * hours / _RETURN_HOURS
        return self.present < _RETURNED * self.full

    def is_part_of(self, profile: Profile) -> bool:
        """Whether the profile still holds the change. It follows a gradual return by itself."""
        held = sum(
            (profile.levels[slot] - self.old.levels[slot]) * shift for slot, shift in self.shifts.items()
        )
        return held > 0.5 * sum(shift**2 for shift in self.shifts.values())


def ways_back(changes: list[LastingChange], step: Step, expectation: Expectation) -> list[float]:
    """The shifts from the expected load that are no fault, as they only undo lasting changes.

    A recent change may be undone in part. An older one must not hide every fault that lies on the way back.
    """
    shifts, back = [], 0.0
    for change in reversed(changes):
        back -= change.shifts.get(step.slot, 0.0)
        if expectation.today - change.day <= _RECENT_DAYS:
            shifts.append(back)
            continue
        expected = expectation.profile.expect(step, expectation.weather)
        if step.value is not None and expected is not None:
            departure = step.value - expected
            if abs(departure - back) < _RETURNED * abs(back):
                shifts.append(departure)
    return shifts
