"""Buildings in the order of their waste: as text, as rows for a spreadsheet, and as a page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from loadvane.alarms import wording
from loadvane.clock import iso
from loadvane.report.page import percent, write_page
from loadvane.report.scorecard import ENERGY, Scorecard

NOT_JUDGED = "No meter could be judged for a day or more: it has too little history, or too few readings."
_COLUMNS = (
    *("rank", "building", "status", "cost_a_day", "currency", "kwh_a_day", "percent_of_use", "waste_kwh"),
    *("other_waste", "cost", "spells", "meter_faults", "days_judged", "from", "to", "largest_finding"),
    *("file", "report", "cause"),
)


class Entry(NamedTuple):
    name: str
    file: str
    report: str | None  # its path from the ranking; None if it failed
    card: Scorecard | None = None
    cause: str = NOT_JUDGED  # of its having no card


class Measure(NamedTuple):
    heading: str
    phrase: str
    of: Callable[[Scorecard], float | None]
    spoken: Callable[[float, Scorecard], str]

    def text(self, card: Scorecard) -> str:
        value = self.of(card)
        return "\N{EN DASH}" if value is None else self.spoken(value, card)


COST = Measure(
    "Cost a day",
    "what their waste cost a day",
    lambda card: card.cost_a_day,
    lambda cost, card: wording.money(cost, card.currency or ""),
)
KWH = Measure(
    "kWh a day", "the energy wasted a day", lambda card: card.kwh_a_day, lambda kwh, _: wording.number(kwh)
)
SHARE = Measure(
    "Of its use", "waste as a share of use", lambda card: card.share, lambda share, _: percent(share)
)


@dataclass(frozen=True)
class Ranking:
    entries: Sequence[Entry]
    notes: Sequence[str]

    @cached_property
    def measure(self) -> Measure:
        """The first that means the same for every building."""
        cards = [card for _, card in self._judged]
        if all(card.currency and card.currency == cards[0].currency for card in cards):
            return COST
        return KWH if all(card.kwh_a_day is not None for card in cards) else SHARE

    @cached_property
    def measures(self) -> list[Measure]:
        """Those worth a column, with the one that decides first."""
        known = [m for m in (COST, KWH, SHARE) if any(m.of(card) is not None for _, card in self._judged)]
        return sorted(known, key=lambda measure: measure is not self.measure)

    @property
    def explanation(self) -> str:
        text = f"Ranked by {self.measure.phrase}"
        if self.measure is SHARE:
            odd = next(entry.name for entry, card in self._judged if card.kwh_a_day is None)
            return f'{text}, because "{odd}" has no meter with a unit of energy.'
        if self.measure is KWH and any(card.currency or card.waste.costs for _, card in self._judged):
            return f"{text}, because not every meter has a tariff in the same currency."
        return f"{text}."

    @cached_property
    def ranked(self) -> list[tuple[Entry, Scorecard]]:
        return sorted(
            self._judged, key=lambda own: (-(self.measure.of(own[1]) or 0), -own[1].share, own[0].name)
        )

    @property
    def unranked(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.card is None]

    @cached_property
    def _judged(self) -> list[tuple[Entry, Scorecard]]:
        return [(entry, entry.card) for entry in self.entries if entry.card]

    def for_terminal(self, most: int) -> tuple[list[str], list[list[object]]]:
        measures = (measure.heading for measure in self.measures)
        return ["", "Building", *measures, "Days judged", "Largest finding"], [
            [
                rank,
                entry.name,
                *(measure.text(card).replace("\xa0", " ") for measure in self.measures),
                wording.number(card.days),
                card.largest and card.largest.title,
            ]
            for rank, (entry, card) in enumerate(self.ranked[:most], 1)
        ]

    def for_file(self) -> list[dict[str, object]]:
        rows = [(entry, _figures(card) | {"rank": n}) for n, (entry, card) in enumerate(self.ranked, 1)]
        for entry in self.unranked:
            rows.append((entry, {"status": "not judged" if entry.report else "failed", "cause": entry.cause}))
        return [
            dict.fromkeys(_COLUMNS)
            | row
            | {"building": entry.name, "file": entry.file, "report": entry.report}
            for entry, row in rows
        ]

    def write_page(self, path: Path) -> None:
        write_page(path, "ranking.html", ranking=self)


def _figures(card: Scorecard) -> dict[str, object]:
    others = {unit: amount for unit, amount in card.waste.amounts.items() if unit != ENERGY}
    costs = card.waste.costs
    currency = card.currency or (next(iter(costs)) if len(costs) == 1 else None)
    # A number, so that a spreadsheet can add it up, unless it is in several currencies.
    spoken = "; ".join(wording.money(cost, sign) for sign, cost in costs.items())
    return {
        "status": "ranked",
        "cost_a_day": card.cost_a_day,
        "currency": currency,
        "kwh_a_day": card.kwh_a_day,
        "percent_of_use": 100 * card.share,
        "waste_kwh": None if card.kwh_a_day is None else card.waste.amounts.get(ENERGY, 0.0),
        "other_waste": "; ".join(wording.quantity(amount, unit) for unit, amount in others.items()),
        "cost": costs.get(currency, 0.0) if currency else spoken,
        "spells": card.spells,
        "meter_faults": card.meter_faults,
        "days_judged": card.days,
        "from": iso(card.start),
        "to": iso(card.end),
        "largest_finding": card.largest and card.largest.title,
    }
