"""`loadvane points`."""

from typing import Annotated

import typer

from loadvane.cli.display import say
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption, SiteOption
from loadvane.errors import SettingsError

app = typer.Typer(help="Rename a point, or correct its history.", no_args_is_help=True)


@app.command()
def rename(
    old: Annotated[str, typer.Argument(help="The name that its history is under.")],
    new: Annotated[str, typer.Argument(help="Its name in the settings now.")],
    config: ConfigOption = DEFAULT_CONFIG,
    site: SiteOption = None,
) -> None:
    """Keep a point's history, models and alarms under a new name.

    Stop the daemon and edit the settings first.

    Example: loadvane points rename meter_1 main --config loadvane.toml
    """
    from loadvane.config.loading import load_settings
    from loadvane.history import correcting
    from loadvane.logs import configure_logs

    configure_logs("warning")
    settings = load_settings(config)
    merged = correcting.rename(settings, settings.site_name(site), old, new)
    say(f'"{old}" is now "{new}".' + (" The readings under both names were merged." if merged else ""))


@app.command()
def correct(
    point: Annotated[str, typer.Argument(help="Its name.")],
    since: Annotated[str, typer.Option("--from", metavar="TIME", help="A date or time, in the site's zone.")],
    until: Annotated[str, typer.Option(metavar="TIME", help="A bare date includes all of that day.")],
    scale: Annotated[float | None, typer.Option(help="Multiply those readings by this.")] = None,
    exclude: Annotated[bool, typer.Option("--exclude", help="Make those readings a gap.")] = False,
    config: ConfigOption = DEFAULT_CONFIG,
    site: SiteOption = None,
) -> None:
    """Rescale or exclude a stretch of a point's history, and learn from it again.

    Example: loadvane points correct main --from 2026-03-01 --until 2026-03-14 --scale 40
    """
    from loadvane.config.loading import load_settings
    from loadvane.history import correcting
    from loadvane.history.moments import moment
    from loadvane.logs import configure_logs

    if exclude == (scale is not None):
        raise SettingsError("Give either --scale or --exclude.")
    configure_logs("warning")
    settings = load_settings(config)
    site = settings.site_name(site)
    zone = settings.sites[site].timezone
    start, end = moment(since, zone, "--from"), moment(until, zone, "--until", end_of_day=True)
    if scale is not None:
        changed = correcting.rescale(settings, site, point, start, end, scale)
        say(f"Multiplied {changed:,} readings by {scale:g}.")
    else:
        removed, copy = correcting.exclude(settings, site, point, start, end)
        say(f"Removed {removed:,} readings. To put them back, import {copy}.")
