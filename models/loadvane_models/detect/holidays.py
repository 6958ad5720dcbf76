"""How far a building may be in use on a holiday, as a share of the way from a day off to a working day."""

from msgspec import Struct

_MOST_USE = 0.6
_MARGIN = 0.15
_KEPT_DAYS, _LEAST_DAYS = 12, 3


class Holidays(Struct):
    uses: list[float] = []  # on the latest holidays
    # Today's sums of excess times swing, and of swing squared. The swing is what a working day adds.
    product: float = 0.0
    square: float = 0.0

    def add(self, excess: float, swing: float) -> None:
        self.product += excess * swing
        self.square += swing**2

    def end_day(self) -> None:
        if self.square:
            self.uses = [*self.uses[1 - _KEPT_DAYS :], round(self.product / self.square, 2)]
        self.product = self.square = 0.0

    def allowed_use(self, uses_of_parts: list[float]) -> float:
        """Less is allowed where holidays have been quiet, or where the sub-meters show that nobody is in."""
        signs = []
        if len(self.uses) >= _LEAST_DAYS:
            signs.append(max(self.uses))
        if len(uses_of_parts) > 1:
            # People show in several sub-meters, and a fault in one.
            signs.append(sorted(uses_of_parts)[-2])
        return min([_MOST_USE, *(max(0.0, use) + _MARGIN for use in signs)])
