"""The user's fixed limits."""

from msgspec import Struct

from loadvane_models.detect.account import Account
from loadvane_models.detect.conditions import Condition, Kind, Policy

_OFF_HOURS = 2


class LimitCheck(Struct):
    """One side's limit. The excess is what lies beyond it."""

    sign: int
    account: Account | None = None
    inside_hours: float = 0.0
    excused: bool = False  # by a verdict, until the load is back inside

    def judge(self, time: int, value: float | None, policy: Policy) -> list[Condition]:
        limit = policy.high_limit if self.sign > 0 else policy.low_limit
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
        if not self.account.unreported:
            self.account.add_gap()
        condition = self.account.report(limit=limit)
        return [] if self.excused else [condition]

    def excuse(self, key: str) -> None:
        if self.account and self.account.key == key:
            self.excused = True
