"""`loadvane study`."""

from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadvane.cli import fleet
from loadvane.cli.display import progress_bars, say
from loadvane.cli.file_options import MultiplyOption, reads_a_file

if TYPE_CHECKING:
    from loadvane.backtest.portfolio import Portfolio
    from loadvane.backtest.setting_up import Setup
    from loadvane.files.options import ReadOptions
    from loadvane.fleet.pool import Pool
    from loadvane.fleet.sweep import Member
    from loadvane.report.study_tables import Row

app = typer.Typer()

_JOBS_A_SITE = 16  # about as many as one site's pieces keep busy


@app.command()
@reads_a_file
def study(
    files: fleet.FilesArgument,
    options: "ReadOptions",
    meters: fleet.MetersOption = None,
    timezone: fleet.TimezoneOption = None,
    country: fleet.CountryOption = None,
    region: fleet.RegionOption = None,
    step: fleet.StepOption = None,
    since: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="Test from then on. By default, on the last tenth."),
    ] = None,
    out: fleet.OutOption = Path("loadvane-study"),
    config: fleet.SettingsOption = None,
    site: fleet.OnlySiteOption = None,
    multiply: MultiplyOption = None,
    published: Annotated[
        bool, typer.Option("--published", help="Use the published sizes and grids, which can take hours.")
    ] = False,
    jobs: fleet.JobsOption = None,
    cluster: fleet.ClusterOption = None,
) -> None:
    """Repeat the two published forecasting studies on files of readings.

    Example: loadvane study meters.csv --timezone Europe/London --country GB
    """
    from loadvane.backtest.setting_up import Building

    building = Building(tuple(meters or ()), timezone, country, region, step)
    portfolio, setup = fleet.open_portfolio(files, options, building, config, site, since, out)
    with fleet.if_interrupted("The same command goes on from here."), fleet.open_pool(jobs, cluster) as pool:
        if setup is None:
            _study_fleet(portfolio, since, multiply, published, pool)
            return
        from loadvane.study.running import plan_study, run_study  # seconds, so after the file is checked

        with progress_bars() as progress:
            plan, subject = plan_study(setup, since, multiply, published, files[0].name, progress)
        for part in plan.split.parts():
            say(f"The {part.name} part has {part.steps:,} steps, from {part.dates(subject.timezone)}.")
        for note in subject.notes:
            say(note)
        with progress_bars() as progress:
            run_study(plan, subject, out, pool, pool.width, say, progress)
    say(f"Open {out / 'report.html'}. Beside it are its tables, as CSV.")


def _study_fleet(
    portfolio: "Portfolio", since: str | None, multiply: bool | None, published: bool, pool: "Pool"
) -> None:
    from loadvane.backtest.portfolio import SITES
    from loadvane.files.results import write_rows, writing_to
    from loadvane.fleet.sweep import Sweep, unshown
    from loadvane.study.running import plan_study, run_study

    def run(member: "Member", setup: "Setup") -> list["Row"]:
        def tell(line: str) -> None:
            say(f"{member.name}: {line}")

        plan, subject = plan_study(setup, since, multiply, published, member.name, unshown)
        return run_study(plan, subject, portfolio.folder(member), pool, jobs, tell, unshown)

    sweep: Sweep[list[Row]] = Sweep()
    jobs = min(pool.width, _JOBS_A_SITE)
    at_once = ceil(pool.width / jobs) + 1  # one more, so that no core waits for a site's last piece
    fleet.run_sites(sweep, portfolio.work(run), pool, at_once, lambda _: "finished.")
    for note in portfolio.notes(sweep.finished):
        say(note)
    if sweep.finished:
        table = portfolio.out / "conclusions.csv"
        with writing_to(portfolio.out):
            write_rows(table, [{"site": m.name} | row for m, rows in sweep.finished.items() for row in rows])
        say(f"{table} has all the conclusions. Each site's report is in {portfolio.out / SITES}.")
    fleet.exit_if_failed(sweep)
