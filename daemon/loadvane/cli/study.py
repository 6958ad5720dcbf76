"""`loadvane study` and `loadvane tune`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from loadvane.cli.backtest import (
    CountryOption,
    MetersOption,
    RegionOption,
    SettingsOption,
    StepOption,
    TimezoneOption,
    set_up,
)
from loadvane.cli.display import progress_bars, say
from loadvane.cli.file_options import FileArgument, MultiplyOption, reads_a_file
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption, SiteOption
from loadvane.errors import SettingsError

if TYPE_CHECKING:
    from loadvane.files.options import ReadOptions

app = typer.Typer()

JobsOption = Annotated[
    int | None, typer.Option(min=1, max=256, help="Worker processes. By default, one for each core.")
]


@app.command()
@reads_a_file
def study(
    file: FileArgument,
    options: "ReadOptions",
    meters: MetersOption = None,
    timezone: TimezoneOption = None,
    country: CountryOption = None,
    region: RegionOption = None,
    step: StepOption = None,
    since: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="Test from then on. By default, on the last tenth."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("loadvane-study"),
    config: SettingsOption = None,
    site: SiteOption = None,
    multiply: MultiplyOption = None,
    published: Annotated[
        bool, typer.Option("--published", help="Use the published sizes and grids, which can take hours.")
    ] = False,
    jobs: JobsOption = None,
) -> None:
    """Repeat the two published forecasting studies on a file of readings.

    Example: loadvane study meters.csv --timezone Europe/London --country GB
    """
    from loky import cpu_count

    from loadvane.backtest.setting_up import Building

    building = Building(tuple(meters or ()), timezone, country, region, step)
    with set_up(file, options, building, config, site) as setup, progress_bars() as progress:
        from loadvane.study.running import plan_study, run_study  # seconds, so after the file is checked

        plan, subject = plan_study(setup, since, multiply, published, file.name, progress)
    for part in plan.split.parts():
        say(f"The {part.name} part has {part.steps:,} steps, from {part.dates(subject.timezone)}.")
    for note in subject.notes:
        say(note)
    with _if_interrupted("The same command goes on from here."), progress_bars() as progress:
        run_study(plan, subject, out, jobs or cpu_count(), say, progress)
    say(f"Open {out / 'report.html'}. Beside it are its tables, as CSV.")


@app.command()
def tune(
    config: ConfigOption = DEFAULT_CONFIG,
    site: SiteOption = None,
    budget: Annotated[str, typer.Option(help="How long it may take, such as 30min or 2h.")] = "10min",
    search: Annotated[
        Literal["grid", "optuna"], typer.Option(help="The published grids, or Optuna's search of them.")
    ] = "grid",
    jobs: JobsOption = None,
    show: Annotated[bool, typer.Option("--show", help="Only show what was tuned before.")] = False,
    drop: Annotated[bool, typer.Option("--drop", help="Forget what was tuned before.")] = False,
) -> None:
    """Search for settings that forecast a site better than the defaults, and have the daemon use them.

    Example: loadvane tune --site hq --budget 30min
    """
    from loky import cpu_count

    from loadvane.config.loading import load_settings
    from loadvane.config.section import parse_duration
    from loadvane.study import tuned

    if show and drop:
        raise SettingsError("Give --show or --drop, not both.")
    try:
        deadline = time.monotonic() + parse_duration(budget).total_seconds()
    except ValueError as error:
        raise SettingsError(f"--budget {error}.") from None
    settings = load_settings(config)
    name = settings.site_name(site)
    if show or drop:
        say(tuned.describe(settings, name) if show else tuned.drop(settings, name))
        return

    from loadvane.study.tuning import tune_site

    with _if_interrupted("Nothing was changed."), progress_bars() as progress:
        summary = tune_site(settings, name, search, deadline, jobs or cpu_count(), progress)
    say("\n".join(summary))


@contextmanager
def _if_interrupted(advice: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say(f"Interrupted. {advice}")
        raise
