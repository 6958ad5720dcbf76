"""The user's fixed limits."""

from collections.abc import Container

from msgspec import Struct

from loadvane_models.detect.account import Account
from loadvane_models.detect.conditions import Condition, Kind, Policy
from loadvane_models.detect.deviation import Deviation
from loadvane_models.detect.step import MS_PER_HOUR

_OFF_HOURS = 2
_TOGETHER = 6 * MS_PER_HOUR  # an older alarm may have been shelved, and must not hide a new one


class LimitCheck(Struct):
    """One side's limit. The excess is what lies beyond it."""

    sign: int
    account: Account | None = None
    inside_hours: float = 0.0
    excused: bool = False  # by a verdict, until the load is back inside

    def judge(
        self,
        time: int,
        value: float | None,
        policy: Policy,
        deviation: Deviation | None,
        taken: Container[str],
    ) -> list[Condition]:
        """Nothing is reported if the deviation speaks for both. `taken` are the other conditions' keys."""
        limit = policy.high_limit if self.sign > 0 else policy.low_limit
        if self.account and self.account.key in taken:
            self.account = None  # the deviation that it had joined has become something else
        if limit is not None and value is not None:
            beyond = self.sign * (value - limit) > 0
            self.inside_hours = 0.0 if beyond else self.inside_hours + policy.step_minutes / 60
            if beyond:
                self.account = self.account or Account.open(Kind.LIMIT, time, time)
                self.account.add(value, limit)
        if limit is None or self.inside_hours >= _OFF_HOURS:
            self.account, self.excused = None, False
        if limit is None or self.account is None:
            return []
        self.account.limit = limit
        is_joined = deviation and deviation.sign == self.sign and self._join(self.account, deviation.account)
        if not self.account.unreported:
            self.account.add_gap()
        condition = self.account.report()
        return [] if self.excused or is_joined else [condition]

    def excuse(self, key: str) -> None:
        if self.account and self.account.key == key:
            self.excused = True

    def _join(self, own: Account, deviation: Account) -> bool:
        """A breach and a deviation that begin together are one fault, under the key of the first."""
        if deviation.limit is None:
            if self.excused or abs(own.raised - deviation.raised) > _TOGETHER:
                return False
            if own.raised < deviation.raised:
                deviation.key = own.key
                if deviation.unreported:  # what lay beyond the limit has been counted once already
                    deviation.unreported[0] -= own.excess - sum(own.unreported)
        own.key, deviation.limit = deviation.key, own.limit
        return True
