"""What a benchmark reports: one row for each job."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module

from loadvane.logs import configure_logs


@dataclass(frozen=True)
class Target:
    """The range in which a row's ratio should lie."""

    at_least: float | None = None
    at_most: float | None = None

    def admits(self, ratio: float) -> bool:
        too_low = self.at_least is not None and ratio < self.at_least
        too_high = self.at_most is not None and ratio > self.at_most
        return not (too_low or too_high)

    def __str__(self) -> str:
        bounds = [("≥", self.at_least), ("≤", self.at_most)]
        return ", ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)


@dataclass(frozen=True)
class Row:
    job: str
    measured: str
    """Our figure with its unit, such as "41,000 readings a CPU-second"."""
    against: str
    """Whose figure the ratio refers to, and that figure: a peer, a smaller run, or a limit."""
    ratio: float
    target: Target | None = None

    @property
    def missed(self) -> bool:
        return self.target is not None and not self.target.admits(self.ratio)


def within_limit(job: str, measured: float, limit: float, unit: str) -> Row:
    return Row(job, f"{measured:.3g} {unit}", f"limit: {limit:g} {unit}", measured / limit, Target(at_most=1))


def rows_of(benchmark: str) -> list[Row]:
    configure_logs("error")
    return list(import_module(f"benchmarks.{benchmark}").rows())


def print_rows(rows: Iterable[Row]) -> list[Row]:
    """Print a Markdown table, each row as soon as it is measured."""
    print("| Job | loadvane | Against | Ratio | Target |\n|---|---|---|---|---|", flush=True)
    printed = []
    for row in rows:
        verdict = f"{row.target}: {'MISSED' if row.missed else 'met'}" if row.target else ""
        print(f"| {row.job} | {row.measured} | {row.against} | {row.ratio:.2f} | {verdict} |", flush=True)
        printed.append(row)
    return printed
