"""What surprised the expectation at this time last year, and so should not surprise it again."""

from struct import pack, unpack

from msgspec import Struct, field

from loadvane_models.detect.step import Day, Step

_CELLS = 3 * 24  # the hours of a working day, a day off and a holiday
_PACKED = f"<{_CELLS}h"  # a year of weeks takes a sixth of the memory that lists would
_WEEKS_PER_YEAR = 52
_LEAST_PERCENT = 6  # on average over a day; less is noise
_LEAST_NOISES = 4.0
_MOST_PERCENT = 9999
_HINT = 0.35  # the part that is allowed for of a change that may have been noise


def _cell(step: Step) -> int:
    return min(step.day, Day.HOLIDAY) * 24 + step.minute // 60


def _zeros() -> list[float]:
    return [0.0] * _CELLS


class Week(Struct, array_like=True):
    size: float
    percents: bytes  # the mean excess of each cell, against `size`

    def excesses(self) -> list[float]:
        return [self.size * percent / 100 for percent in unpack(_PACKED, self.percents)]


class LastYear(Struct):
    weeks: dict[int, Week] = {}
    week: int = 0
    sums: list[float] = field(default_factory=_zeros)
    counts: list[float] = field(default_factory=_zeros)
    rises: list[float] = field(default_factory=_zeros)
    falls: list[float] = field(default_factory=_zeros)

    def turn_to(self, day: int, size: float, noise: float) -> None:
        week = (day + 3) // 7  # weeks start on Monday
        if week != self.week:
            self._file_week(size, noise)
            self.week, self.sums, self.counts = week, _zeros(), _zeros()
            self.weeks = {n: kept for n, kept in self.weeks.items() if n >= week - _WEEKS_PER_YEAR - 1}
            self._recall(week - _WEEKS_PER_YEAR)

    def record(self, step: Step) -> None:
        self.sums[_cell(step)] += step.excess
        self.counts[_cell(step)] += 1

    def allowance(self, step: Step) -> tuple[float, float]:
        """How far below and above the expectation the load went, as a negative and a positive size."""
        cell = _cell(step)
        return self.falls[cell], self.rises[cell]

    def _file_week(self, size: float, noise: float) -> None:
        if not size:
            return
        means = [total / max(count, 1) for total, count in zip(self.sums, self.counts, strict=True)]
        percents = [round(max(-_MOST_PERCENT, min(100 * mean / size, _MOST_PERCENT))) for mean in means]
        least = max(_LEAST_PERCENT, _LEAST_NOISES * 100 * noise / size)
        for start in range(0, _CELLS, 24):
            if abs(sum(percents[start : start + 24])) < 24 * least:
                percents[start : start + 24] = [round(_HINT * p) for p in percents[start : start + 24]]
        self.weeks[self.week] = Week(size, pack(_PACKED, *percents))

    def _recall(self, week: int) -> None:
        """Dates move by a week each year. Holidays aside, a change counts if it held for two weeks."""
        nearby = [
            self.weeks[n].excesses() if n in self.weeks else _zeros() for n in range(week - 1, week + 3)
        ]
        for cell, seen in enumerate(zip(*nearby, strict=True)):
            spans = [seen[i : i + (1 if cell >= Day.HOLIDAY * 24 else 2)] for i in range(3)]
            self.rises[cell] = max(0.0, *map(min, spans))
            self.falls[cell] = min(0.0, *map(max, spans))
