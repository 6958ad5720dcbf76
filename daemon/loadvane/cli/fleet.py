"""What `backtest`, `study` and `tune` share: the options for many sites, and how their work is shown."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from loadvane.cli.display import progress_bars, say
from loadvane.errors import SettingsError

if TYPE_CHECKING:
    from loadvane.backtest.portfolio import Portfolio
    from loadvane.backtest.setting_up import Building, Setup
    from loadvane.files.options import ReadOptions
    from loadvane.fleet.pool import Pool
    from loadvane.fleet.sweep import Member, Sweep, Work

Result = TypeVar("Result")

SOME_FAILED = 3  # as the exit code; 1 is for nothing done, and 2 for a wrong command line

FilesArgument = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="CSV, Excel or Parquet files, or folders of them."),
]
MetersOption = Annotated[
    list[str] | None,
    typer.Option("--meter", help="A series to judge; the others are inputs. By default, every meter."),
]
TimezoneOption = Annotated[str | None, typer.Option(help="The building's, such as Europe/London.")]
CountryOption = Annotated[str | None, typer.Option(help="For public holidays, such as GB.")]
RegionOption = Annotated[str | None, typer.Option(help="For regional holidays, such as SCT.")]
StepOption = Annotated[str | None, typer.Option(help="1h, which is the default, 30min or 15min.")]
SettingsOption = Annotated[
    Path | None, typer.Option("--config", "-c", help="Take sites, points and tariffs from these settings.")
]
OnlySiteOption = Annotated[str | None, typer.Option("--site", help="Only this one of the settings' sites.")]
OutOption = Annotated[Path, typer.Option(help="The folder for the results.")]
JobsOption = Annotated[
    int | None, typer.Option(min=1, max=4096, help="How many jobs run at once. By default, one a core.")
]
ClusterOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
]


def open_portfolio(
    files: list[Path],
    options: "ReadOptions",
    building: "Building",
    config: Path | None,
    site: str | None,
    since: str | None,
    out: Path,
) -> tuple["Portfolio", "Setup | None"]:
    """With the only site, if it is no fleet. A wrong option is refused here, and not once for each site."""
    from loadvane.backtest.portfolio import Portfolio
    from loadvane.backtest.setting_up import Building
    from loadvane.config.loading import load_settings
    from loadvane.files.results import writing_to
    from loadvane.history.moments import moment
    from loadvane.logs import configure_logs

    configure_logs("warning")
    if config and building != Building():
        raise SettingsError(
            "With --config, the settings give the meters, time zone, country, region and step."
        )
    if site and not config:
        raise SettingsError("--site needs --config.")
    zone = building.checked_timezone()
    if since is not None:
        moment(since, zone, "--from")
    portfolio = Portfolio(files, options, load_settings(config) if config else building, site, out)
    with progress_bars() as progress:
        setup = portfolio.sole_site(progress)
    if setup:
        say("\n".join(setup.understood))
        return portfolio, setup
    with writing_to(out):
        return portfolio, None


def open_pool(jobs: int | None, cluster: str | None, niceness: int = 0) -> AbstractContextManager["Pool"]:
    from loadvane.fleet import pool

    if cluster:
        say(f"Connecting to Dask at {cluster}. If it has no worker yet, this waits up to a minute.")
    return pool.open_pool(jobs, cluster, niceness)


def run_sites(
    sweep: "Sweep[Result]", work: "Work[Result]", pool: "Pool", at_once: int, summary: Callable[[Result], str]
) -> None:
    """With a bar for them all, and a line as each one ends."""
    from loadvane.fleet.sweep import Failure

    done = 0.0

    def show(member: "Member", outcome: "Result | Failure") -> None:
        nonlocal done
        done += member.share
        say(f"{member.name}: {'failed.' if isinstance(outcome, Failure) else summary(outcome)}")
        progress("Sites", round(done, 6))

    with progress_bars() as progress:
        progress("Sites", done)
        sweep.run(work, pool, at_once, show)


def exit_if_failed(sweep: "Sweep[Any]") -> None:
    if failures := sweep.failures:
        say(f"\n{len(failures):,} of {len(failures) + len(sweep.finished):,} sites failed:")
        for name, origin, cause in failures:
            say(f"  {name} ({origin}): {cause}".replace("\n", "\n  "))
        raise typer.Exit(SOME_FAILED if sweep.finished else 1)


@contextmanager
def if_interrupted(advice: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say(f"Interrupted. {advice}")
        raise
