"""The running totals of one condition, from which it is reported."""

from math import nan

from msgspec import Struct

from loadvane_models.detect.conditions import Condition, Kind
from loadvane_models.detect.parts import shares_of


class Account(Struct):
    key: str
    kind: Kind
    raised: int
    onset: int
    steps: int = 0  # with a known excess
    excess: float = 0.0
    normal: float = 0.0
    reading: float | None = None
    weather: float | None = None  # the part of `excess` that the weather could account for
    limit: float | None = None  # the fixed limit that was passed
    parts: dict[str, float] = {}
    marked: tuple[int, float, float] | None = None  # steps, excess and normal at the last deviating step
    withheld: float = 0.0
    unreported: list[float] = []

    @classmethod
    def open(cls, kind: Kind, raised: int, onset: int, part: str | None = None) -> "Account":
        return cls(f"{kind}-{raised}" if part is None else f"{kind}-{raised}-{part}", kind, raised, onset)

    def add(self, reading: float, normal: float) -> None:
        self.steps += 1
        self.excess += reading - normal
        self.normal += normal
        self.reading = reading
        self.unreported.append(reading - normal)

    def add_lasting(self, reading: float, normal: float) -> None:
        """Add a step to a lasting change, whose sub-meters and weather keep the shares they had."""
        before = self.excess
        self.add(reading, normal)
        self.mark()
        growth = self.excess / before if before else 1.0
        self.parts = {name: growth * excess for name, excess in self.parts.items()}
        self.weather = self.weather and abs(growth) * self.weather

    def mark(self) -> None:
        """Report means up to here, so that the quiet hours before clearing do not water them down."""
        self.marked = (self.steps, self.excess, self.normal)
        if self.unreported:
            self.unreported[-1] += self.withheld
            self.withheld = 0.0

    def withhold(self) -> None:
        """The latest step may be past the fault's end. It is charged only if the fault goes on."""
        self.withheld += self.unreported[-1]
        self.unreported[-1] = 0.0

    def add_gap(self) -> None:
        self.unreported.append(0.0)

    def add_parts(self, excesses: dict[str, float]) -> None:
        for name, excess in excesses.items():
            self.parts[name] = self.parts.get(name, 0.0) + excess

    def report(self, *, lasting: bool = False, part: str | None = None) -> Condition:
        new_excess, self.unreported = tuple(self.unreported), []
        steps, total, normal = self.marked or (self.steps, self.excess, self.normal)
        excess = total / max(steps, 1)
        limit, weather_share = None if lasting or self.kind is Kind.LEAK else self.limit, None
        if self.weather is not None:
            weather_share = min(1.0, self.weather / abs(self.excess)) if self.excess else 0.0
        return Condition(
            key=self.key,
            kind=self.kind if limit is None else Kind.LIMIT,
            onset=self.onset,
            new_excess=new_excess,
            excess=excess,
            normal=normal / steps if steps else nan,
            reading=nan if self.reading is None else self.reading,
            limit=nan if limit is None else limit,
            is_against_limit=self.kind is Kind.LIMIT,
            parts={name: share * excess for name, share in shares_of(self.excess, self.parts).items()},
            weather_share=weather_share,
            lasting=lasting,
            part=part,
        )
