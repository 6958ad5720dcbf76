"""`loadvane backtest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadvane.cli import fleet
from loadvane.cli.display import print_table, progress_bars, say
from loadvane.cli.file_options import MultiplyOption, reads_a_file

if TYPE_CHECKING:
    from loadvane.backtest.portfolio import Portfolio
    from loadvane.backtest.running import Outcome
    from loadvane.backtest.setting_up import Setup
    from loadvane.files.options import ReadOptions
    from loadvane.fleet.pool import Pool
    from loadvane.fleet.sweep import Member

app = typer.Typer()

_MOST_SHOWN = 25


@app.command()
@reads_a_file
def backtest(
    files: fleet.FilesArgument,
    options: "ReadOptions",
    meters: fleet.MetersOption = None,
    timezone: fleet.TimezoneOption = None,
    country: fleet.CountryOption = None,
    region: fleet.RegionOption = None,
    step: fleet.StepOption = None,
    since: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="TIME",
            help="Judge from then on. By default, after 8 weeks, or two thirds of a shorter file.",
        ),
    ] = None,
    out: fleet.OutOption = Path("loadvane-report"),
    config: fleet.SettingsOption = None,
    site: fleet.OnlySiteOption = None,
    multiply: MultiplyOption = None,
    jobs: fleet.JobsOption = None,
    cluster: fleet.ClusterOption = None,
) -> None:
    """Show what loadvane would have forecast, and which alarms it would have raised, for files of readings.

    Several buildings are also ranked by their waste.

    Example: loadvane backtest meters.csv --timezone Europe/London --country GB
    """
    from loadvane.backtest.running import Backtest
    from loadvane.backtest.setting_up import Building

    building = Building(tuple(meters or ()), timezone, country, region, step)
    portfolio, setup = fleet.open_portfolio(files, options, building, config, site, since, out)
    with fleet.open_pool(jobs, cluster) as pool:
        if setup is None:
            _backtest_fleet(portfolio, since, multiply, pool)
            return
        own = Backtest(setup, since, multiply, files[0].name)
        with progress_bars() as progress:
            outcome = own.run_in(pool, out) if cluster else own.run(out, progress)
    say("\n".join(outcome.summary))
    say(f"Open {out / 'report.html'}. Beside it are forecasts.csv and alarms.csv.")


def _backtest_fleet(portfolio: "Portfolio", since: str | None, multiply: bool | None, pool: "Pool") -> None:
    from loadvane.backtest.ranking import PAGE, TABLE, write_ranking
    from loadvane.backtest.running import Backtest
    from loadvane.fleet.sweep import Sweep

    def run(member: "Member", setup: "Setup") -> "Outcome":
        return Backtest(setup, since, multiply, member.name).run_in(pool, portfolio.folder(member))

    sweep: Sweep[Outcome] = Sweep()
    page = portfolio.out / PAGE
    say(f"Backtesting the sites, {pool.width} at a time.")
    try:
        fleet.run_sites(sweep, portfolio.work(run), pool, pool.width, _in_brief)
    except KeyboardInterrupt:
        if sweep.finished:
            write_ranking(portfolio, sweep, [portfolio.interruption(sweep)])
        say(f"Interrupted. {page} has those that finished." if sweep.finished else "Interrupted.")
        raise
    ranking = write_ranking(portfolio, sweep, portfolio.notes(sweep.finished))
    if ranking.ranked:
        say(f"\n{ranking.explanation}")
        print_table(*ranking.for_terminal(_MOST_SHOWN))
    if (more := len(ranking.ranked) - _MOST_SHOWN) > 0:
        say(f"{more:,} more follow on the page.")
    unjudged = [f"{entry.name} is not ranked. {entry.cause}" for entry in ranking.unranked if entry.report]
    say("\n".join(["", *unjudged, *ranking.notes]))
    say(f"Open {page}, which links to each building's report. Beside it is {TABLE}.")
    fleet.exit_if_failed(sweep)


def _in_brief(outcome: "Outcome") -> str:
    return f"{outcome.alarms:,} alarm{'' if outcome.alarms == 1 else 's'}."
