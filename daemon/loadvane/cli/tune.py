"""`loadvane tune`."""

import time
from functools import partial
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from loadvane.cli import fleet
from loadvane.cli.display import progress_bars, say
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption
from loadvane.errors import SettingsError

if TYPE_CHECKING:
    from loadvane.config.settings import Settings
    from loadvane.fleet.pool import Pool

app = typer.Typer()


@app.command()
def tune(
    config: ConfigOption = DEFAULT_CONFIG,
    sites: Annotated[
        list[str] | None, typer.Option("--site", help="A site to tune. By default, all of them.")
    ] = None,
    budget: Annotated[str, typer.Option(help="How long each site may take, such as 30min or 2h.")] = "10min",
    search: Annotated[
        Literal["grid", "optuna"], typer.Option(help="The published grids, or Optuna's search of them.")
    ] = "grid",
    jobs: fleet.JobsOption = None,
    cluster: fleet.ClusterOption = None,
    show: Annotated[bool, typer.Option("--show", help="Only show what was tuned before.")] = False,
    drop: Annotated[bool, typer.Option("--drop", help="Forget what was tuned before.")] = False,
) -> None:
    """Search for settings that forecast a site better than the defaults, and have the daemon use them.

    Example: loadvane tune --site hq --budget 30min
    """
    from loadvane.config.loading import load_settings
    from loadvane.config.section import parse_duration
    from loadvane.study import tuned

    began = time.monotonic()
    if show and drop:
        raise SettingsError("Give --show or --drop, not both.")
    try:
        seconds = parse_duration(budget).total_seconds()
    except ValueError as error:
        raise SettingsError(f"--budget {error}.") from None
    settings = load_settings(config)
    # A forgotten --site must not drop the hours of work that went into every other.
    unnamed = [settings.site_name(None)] if drop and not sites else settings.sites
    names = [settings.site_name(name) for name in dict.fromkeys(sites or unnamed)]
    if show or drop:
        for name in names:
            say(tuned.describe(settings, name) if show else tuned.drop(settings, name))
        return

    from loadvane.study.tuning import NICENESS, check_search, tune_site

    check_search(search)
    with fleet.open_pool(jobs, cluster, NICENESS) as pool:
        if len(names) > 1:
            _tune_fleet(settings, config, names, search, seconds, pool)
            return
        with fleet.if_interrupted("Nothing was changed."), progress_bars() as progress:
            summary = tune_site(settings, names[0], search, began + seconds, pool, pool.width, progress)
    say("\n".join(summary))


def _tune_fleet(
    settings: "Settings", config: Path, names: list[str], search: str, seconds: float, pool: "Pool"
) -> None:
    from loadvane.config.models import MEMBERS
    from loadvane.fleet.sweep import Member, Sweep, unshown
    from loadvane.study.estimate import rough_duration
    from loadvane.study.tuning import tune_site

    # A site needs a job for each of its forecasters.
    at_once = max(1, min(len(names), pool.width // len(MEMBERS)))
    longest = rough_duration(seconds * ceil(len(names) / at_once))
    say(f"Tuning {len(names):,} sites, {at_once} at a time, which takes up to about {longest}.")

    def run(name: str) -> str:
        deadline, jobs = time.monotonic() + seconds, pool.width // at_once
        return "\n".join(tune_site(settings, name, search, deadline, pool, jobs, unshown))

    work = ((Member(name, str(config), 1 / len(names)), partial(run, name)) for name in names)
    sweep: Sweep[str] = Sweep()
    with fleet.if_interrupted("The sites that had finished keep their results."):
        fleet.run_sites(sweep, work, pool, at_once, lambda summary: summary.replace("\n", "\n  "))
    fleet.exit_if_failed(sweep)
