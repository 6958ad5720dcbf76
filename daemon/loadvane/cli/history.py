"""`loadvane import` and `loadvane export`."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadvane.cli.display import progress_bars, say
from loadvane.cli.file_options import FileArgument, MultiplyOption, reads_a_file
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption, SiteOption

if TYPE_CHECKING:
    from loadvane.files.options import ReadOptions

app = typer.Typer()


@app.command("import")
@reads_a_file
def import_file(
    file: FileArgument,
    options: "ReadOptions",
    config: ConfigOption = DEFAULT_CONFIG,
    site: SiteOption = None,
    judge: Annotated[
        bool, typer.Option("--judge", help="Raise alarms about it, as for next-day files.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what the file is taken to hold.")
    ] = False,
    any_scale: Annotated[
        bool, typer.Option("--any-scale", help="Import it although it contradicts the live readings.")
    ] = False,
    multiply: MultiplyOption = None,
) -> None:
    """Load history from a file. Its series are matched to points by name, and it raises no alarm.

    Example: loadvane import 2025.csv --config loadvane.toml --map "Usage (kWh)=main"
    """
    from loadvane.config.loading import load_settings
    from loadvane.history.importing import import_history, read_for_points
    from loadvane.history.judging import judging
    from loadvane.logs import configure_logs

    configure_logs("warning")
    settings = load_settings(config)
    with progress_bars() as progress:
        channels, last_row, understood = read_for_points(file, options, settings, site, progress)
    say("\n".join(understood))
    if dry_run:
        return
    with judging(settings) if judge else nullcontext(list[str]()) as verdicts, progress_bars() as progress:
        stored = import_history(
            settings,
            channels,
            multiply=multiply,
            last_row=last_row,
            any_scale=any_scale,
            judge=judge,
            progress=progress,
        )
    changed, total = sum(each.changed for each in stored), sum(each.readings for each in stored)
    say(f"Stored {changed:,} new or changed readings, of {total:,}.")
    if covered := sum(each.covered for each in stored):
        say(f"Left out {covered:,} in steps that already have live readings.")
    for line in verdicts:
        say(line)


@app.command()
def export(
    out: Annotated[Path, typer.Option(help="The folder for the four tables.")],
    config: ConfigOption = DEFAULT_CONFIG,
    site: Annotated[str | None, typer.Option("--site", help="By default, every site.")] = None,
    since: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Leave out what is older.")
    ] = None,
) -> None:
    """Write readings, steps, forecasts and alarms as CSV.

    Example: loadvane export --config loadvane.toml --site hq --out hq-history
    """
    from loadvane.config.loading import load_settings
    from loadvane.history import exporting
    from loadvane.history.moments import moment

    settings = load_settings(config)
    sites = settings.site_names(site)
    start = moment(since, settings.sites[sites[0]].timezone, "--from") if since else 0
    with progress_bars() as progress:
        exporting.export(settings, sites, out, start, progress)
    say(f"Wrote {', '.join(exporting.TABLES)} in {out}.")
