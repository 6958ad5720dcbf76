"""`loadvane backfill` and `resend`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from loadvane import clock
from loadvane.cli.display import progress_bars, say
from loadvane.cli.file_options import point_kinds
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption, SiteOption
from loadvane.errors import SettingsError

if TYPE_CHECKING:
    from loadvane.config.influx import Influx
    from loadvane.config.settings import Settings

app = typer.Typer()
_SERIES, _SERVER = "Which series", "Another InfluxDB than that of the settings"


def _option(flag: str, metavar: str, help_text: str, panel: str | None = _SERIES) -> Any:
    return typer.Option(flag, metavar=metavar, help=help_text, rich_help_panel=panel, show_default=False)


@app.command()
def backfill(
    config: ConfigOption = DEFAULT_CONFIG,
    site: SiteOption = None,
    since: Annotated[str | None, _option("--from", "TIME", "By default, from the start.", None)] = None,
    until: Annotated[str | None, _option("--to", "TIME", "By default, up to now.", None)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what was found.")] = False,
    any_scale: Annotated[bool, typer.Option("--any-scale", help="Even against the live readings.")] = False,
    multiply: Annotated[
        bool | None, typer.Option(help="Apply the points' multipliers. By default, to all but telemetry.")
    ] = None,
    measurement: Annotated[
        str | None, _option("--measurement", "NAME", "By default, loadvane's own.")
    ] = None,
    tag: Annotated[
        str | None, _option("--tag", "KEY", "The tag that names a series; else fields do.")
    ] = None,
    field: Annotated[str | None, _option("--field", "NAME", 'With --tag; by default, "value".')] = None,
    where: Annotated[list[str] | None, _option("--where", "TAG=VALUE", "Only rows with this tag.")] = None,
    maps: Annotated[list[str] | None, _option("--map", "SERIES=POINT", "Where the names differ.")] = None,
    units: Annotated[list[str] | None, _option("--unit", "SERIES=UNIT", "If not the point's.")] = None,
    kinds: Annotated[list[str] | None, _option("--kind", "SERIES=KIND", "If not the point's.")] = None,
    stamps: Annotated[
        Literal["start", "end"] | None,
        _option("--stamps", "start|end", "Where in its interval a row is timed."),
    ] = None,
    policy: Annotated[str | None, _option("--retention-policy", "NAME", "If not the default one.")] = None,
    url: Annotated[
        str | None, _option("--url", "URL", "It gets no login from the settings.", _SERVER)
    ] = None,
    database: Annotated[str | None, _option("--database", "NAME", "Or bucket.", _SERVER)] = None,
    username: Annotated[str | None, _option("--username", "NAME", "With --password-file.", _SERVER)] = None,
    password_file: Annotated[
        Path | None, _option("--password-file", "FILE", "Holds its password.", _SERVER)
    ] = None,
    token_file: Annotated[
        Path | None, _option("--token-file", "FILE", "Holds an API token.", _SERVER)
    ] = None,
    ca_file: Annotated[Path | None, _option("--ca-file", "FILE", "A private CA.", _SERVER)] = None,
) -> None:
    """Load history from an InfluxDB. Its series are matched to points by name, and it raises no alarm.

    Example: loadvane backfill --database homeassistant --measurement kW --tag entity_id --map grid=main
    """
    from loadvane.config.loading import load_settings
    from loadvane.history import backfill as history
    from loadvane.history.importing import import_history
    from loadvane.history.moments import moment
    from loadvane.influx.reading import Source

    settings = load_settings(config)
    name = settings.site_name(site)
    zone = settings.sites[name].timezone
    start = moment(since, zone, "--from") if since else 0
    end = moment(until, zone, "--to", end_of_day=True) if until else clock.now()
    if (tag and not measurement) or (field and not tag):
        raise SettingsError(
            '--field needs --tag, and --tag needs --measurement. Or give --map "FIELD=POINT".'
        )
    source = Source(measurement, tag, field or "value") if measurement else history.telemetry_of(name)
    source = replace(source, where={**source.where, **_pairs("--where", where)}, retention_policy=policy)
    hints = history.Hints(
        _pairs("--map", maps),
        _pairs("--unit", units),
        point_kinds(_pairs("--kind", kinds)),
        None if stamps is None else stamps == "end",
    )
    secrets = {"password": password_file, "token": token_file}
    login = {"username": username} | {key: path and {"file": path} for key, path in secrets.items()}
    server = _server(settings, login, url=url, database=database, ca_file=ca_file)

    with progress_bars() as progress:
        period = max(start, 0), min(end, clock.now())
        channels, understood = history.fetch_history(
            server, source, name, settings.sites[name], hints, period, progress
        )
    say("\n".join(understood))
    if dry_run:
        return
    with progress_bars() as progress:
        stored = import_history(
            settings,
            channels,
            multiply=False if multiply is None and history.is_telemetry(source) else multiply,
            any_scale=any_scale,
            forward=not history.is_forwarded_to(settings, server, source),
            progress=progress,
        )
    say(f"Stored {sum(each.changed for each in stored):,} new or changed readings.")
    if history.is_forwarded_to(settings, server, source):
        say("They are not forwarded back. To fill another server with them, run `loadvane resend --all`.")


@app.command()
def resend(
    config: ConfigOption = DEFAULT_CONFIG,
    everything: Annotated[
        bool, typer.Option("--all", help="All that is stored, as for a new server.")
    ] = False,
) -> None:
    """Have the daemon send again what InfluxDB refused.

    Example: loadvane resend --config loadvane.toml
    """
    from loadvane.config.loading import load_settings
    from loadvane.store import spool
    from loadvane.store.database import open_database, transaction

    settings = load_settings(config)
    if settings.influxdb is None:
        raise SettingsError(f"{config} has no [influxdb] section, so there is nowhere to send to.")
    with open_database(settings.state_dir) as db, transaction(db):
        queued = spool.requeue_everything(db) if everything else spool.requeue_refused(db)
    say("Queued. The daemon sends it behind the live readings." if queued else "There is nothing to resend.")


def _pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    """Taken to the letter. Only a name in InfluxDB may hold another equals sign: a tag's value is one."""
    split = str.partition if flag == "--where" else str.rpartition
    pairs = {}
    for text in texts or ():
        left, _, right = split(text, "=")
        if not (left and right):
            raise SettingsError(f'{flag} "{text}" needs a name on each side of an equals sign.')
        pairs[left] = right
    return pairs


def _server(settings: "Settings", login: dict[str, Any], **place: object) -> "Influx":
    from loadvane.config.influx import Influx
    from loadvane.config.loading import section_from_options

    # The settings' login goes to the settings' server, and to no other.
    table = dict(settings.influxdb) if settings.influxdb and not place["url"] else {}
    if any(login.values()):
        table |= login
    return section_from_options(Influx, table | {key: value for key, value in place.items() if value})
