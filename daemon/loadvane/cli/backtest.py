"""`loadvane backtest`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from loadvane.cli.display import progress_bars, say
from loadvane.cli.file_options import FileArgument, MultiplyOption, reads_a_file
from loadvane.cli.options import SiteOption
from loadvane.errors import SettingsError

if TYPE_CHECKING:
    from loadvane.backtest.setting_up import Building, Setup
    from loadvane.files.options import ReadOptions

app = typer.Typer()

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


@app.command()
@reads_a_file
def backtest(
    file: FileArgument,
    options: "ReadOptions",
    meters: MetersOption = None,
    timezone: TimezoneOption = None,
    country: CountryOption = None,
    region: RegionOption = None,
    step: StepOption = None,
    since: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="Judge from then on. By default, after 8 weeks."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("loadvane-report"),
    config: SettingsOption = None,
    site: SiteOption = None,
    multiply: MultiplyOption = None,
) -> None:
    """Show what loadvane would have forecast, and which alarms it would have raised, for a file of readings.

    Example: loadvane backtest meters.csv --timezone Europe/London --country GB
    """
    from loadvane.backtest.running import run_backtest
    from loadvane.backtest.setting_up import Building

    building = Building(tuple(meters or ()), timezone, country, region, step)
    with set_up(file, options, building, config, site) as setup, progress_bars() as progress:
        summary = run_backtest(setup, since, multiply, out, file.name, progress)
    say("\n".join(summary))


@contextmanager
def set_up(
    file: Path, options: "ReadOptions", building: "Building", config: Path | None, site: str | None
) -> Iterator["Setup"]:
    """Read the file, say what was understood, and keep a state folder for as long as it is needed."""
    from loadvane.backtest.setting_up import Building, from_file, from_settings
    from loadvane.config.loading import load_settings
    from loadvane.logs import configure_logs

    configure_logs("warning")
    if config and building != Building():
        raise SettingsError(
            "With --config, the settings give the meters, time zone, country, region and step."
        )
    if site and not config:
        raise SettingsError("--site needs --config.")
    with TemporaryDirectory(prefix="loadvane-") as folder:
        with progress_bars() as progress:
            if config:
                setup = from_settings(file, options, load_settings(config), site, Path(folder), progress)
            else:
                setup = from_file(file, options, building, Path(folder), progress)
        say("\n".join(setup.understood))
        yield setup
