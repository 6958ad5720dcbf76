"""Rank the sites of a fleet's backtest, and write the ranking."""

from collections.abc import Sequence

from loadvane.backtest.portfolio import Portfolio
from loadvane.backtest.running import Outcome
from loadvane.files.results import write_rows, writing_to
from loadvane.fleet.sweep import Sweep
from loadvane.report.ranking import Entry, Ranking

PAGE, TABLE = "ranking.html", "ranking.csv"


def write_ranking(portfolio: Portfolio, sweep: Sweep[Outcome], notes: Sequence[str]) -> Ranking:
    out, entries = portfolio.out, []
    for member, outcome in sweep.finished.items():
        report = (portfolio.folder(member) / "report.html").relative_to(out).as_posix()
        entries.append(Entry(member.name, member.origin, report, outcome.scorecard))
    entries += [Entry(name, origin, None, cause=cause) for name, origin, cause in sweep.failures]
    ranking = Ranking(entries, notes)
    with writing_to(out):
        write_rows(out / TABLE, ranking.for_file())
        ranking.write_page(out / PAGE)
    return ranking
