"""From a strange broker to settings that work: discover, init and check."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadvane.cli.display import print_json, print_table, say
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption, JsonOption
from loadvane.clock import iso
from loadvane.errors import SettingsError

if TYPE_CHECKING:
    from loadvane.commissioning.survey import Survey
    from loadvane.config.mqtt import Mqtt

app = typer.Typer()

LOCAL_BROKER = "mqtt://localhost:1883"
Url = Annotated[str, typer.Option(help="The broker: mqtt://, mqtts://, ws:// or wss://.")]
Username = Annotated[str | None, typer.Option(help="The login at the broker.")]
PasswordFile = Annotated[Path | None, typer.Option(help="A file that holds its password.")]
CaFile = Annotated[Path | None, typer.Option(help="A private certificate authority.")]
CertFile = Annotated[Path | None, typer.Option(help="A client certificate.")]
KeyFile = Annotated[Path | None, typer.Option(help="The client certificate's key.")]
Topics = Annotated[list[str] | None, typer.Option("--topic", help="Listen only to this filter; repeatable.")]
Seconds = Annotated[float, typer.Option(min=1, help="How long to listen. Ctrl-C ends it sooner.")]


@app.command()
def discover(
    url: Url = LOCAL_BROKER,
    topics: Topics = None,
    seconds: Seconds = 30,
    username: Username = None,
    password_file: PasswordFile = None,
    ca_file: CaFile = None,
    cert_file: CertFile = None,
    key_file: KeyFile = None,
    as_json: JsonOption = False,
) -> None:
    """Listen to a broker, and show its topics, formats and rates, and what they seem to measure.

    Example: loadvane discover --url mqtt://gateway --topic 'bas/#'
    """
    mqtt = _broker(url, username, password_file, ca_file=ca_file, cert_file=cert_file, key_file=key_file)
    survey = _survey(mqtt, topics, seconds)
    proposals, heard = survey.proposals(), sorted(survey.topics.items())
    if as_json:
        traffic = [{"topic": t, "seconds_apart": each.seconds_apart} | asdict(each) for t, each in heard]
        print_json({"topics": traffic, "points": [each._asdict() for each in proposals]})
        return
    print_table(
        ("Topic", "Format", "Messages", "Every"),
        (
            (
                topic,
                each.format,
                each.live or "retained",
                each.seconds_apart and f"{each.seconds_apart:.3g} s",
            )
            for topic, each in heard
        ),
    )
    say()
    print_table(
        ("Point", "Topic", "Path", "Value", "Likely unit", "Likely kind"),
        (
            (name, found["topic"], found.get("value"), f"{value:.10g}", found["unit"], found["kind"])
            for name, found, value, *_ in proposals
        ),
    )


@app.command()
def init(
    config: ConfigOption = DEFAULT_CONFIG,
    url: Url = LOCAL_BROKER,
    topics: Topics = None,
    seconds: Seconds = 30,
    site: Annotated[str, typer.Option(help="A short name for the building.")] = "building",
    timezone: Annotated[str | None, typer.Option(help="The building's; by default, this machine's.")] = None,
    country: Annotated[str | None, typer.Option(help="For public holidays, such as GB.")] = None,
    username: Username = None,
    password_file: PasswordFile = None,
    ca_file: CaFile = None,
    cert_file: CertFile = None,
    key_file: KeyFile = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the settings file if it exists.")] = False,
) -> None:
    """Listen to a broker, and write a commented settings file for what it carries.

    Example: loadvane init --config loadvane.toml --url mqtt://gateway --timezone Europe/London --country GB
    """
    from tzlocal import get_localzone_name

    from loadvane.commissioning.draft import draft_settings, refuse_to_overwrite, save_settings
    from loadvane.config.loading import parse_settings

    if not force:
        refuse_to_overwrite(config)
    zone = timezone or get_localzone_name() or "UTC"
    place = {"timezone": zone, "country": country, "points": {"any": {"kind": "sensor"}}}
    parse_settings({"sites": {site: place}}, "the options")
    mqtt = _broker(url, username, password_file, ca_file=ca_file, cert_file=cert_file, key_file=key_file)
    proposals = _survey(mqtt, topics, seconds).proposals()
    count = sum(not each.is_housekeeping for each in proposals)
    if not count:
        raise SettingsError("No readings were heard, so nothing was written. See `loadvane discover`.")
    save_settings(config, draft_settings(config, mqtt, site, zone, country, proposals), overwrite=force)
    say(f"Wrote {config}. Points: {count}. Time zone: {zone}. Country: {country or 'not set'}.")
    say(f"Read it through, then run: loadvane check --config {config}")


@app.command()
def check(
    config: ConfigOption = DEFAULT_CONFIG,
    topics: Topics = None,
    seconds: Seconds = 30,
    as_json: JsonOption = False,
) -> None:
    """Validate the settings, try each connection, and show each point's value or why it has none.

    Exits with 1 if a connection fails or a point has no value.

    Example: loadvane check --config loadvane.toml --seconds 300
    """
    from loadvane.commissioning.checking import check_settings
    from loadvane.config.loading import load_settings

    settings, filters = load_settings(config), _filters(topics)
    typer.echo(f"Listening for up to {seconds:g} s...", err=True)
    checkup = check_settings(settings, filters, seconds)
    if as_json:
        print_json(checkup)
    else:
        say(f"Settings: {config} is valid.")
        for name, problem in checkup.connections.items():
            say(f"{name}: {problem or 'connected.'}")
        rows = []
        for each in checkup.points:
            value = None if each.value is None else f"{each.value:.10g} {each.unit}"
            time = iso(each.time) if each.time else value and "on arrival"
            rows.append((each.site, each.point, value, time, each.note))
        say()
        print_table(("Site", "Point", "Value", "Time", "Note"), rows)
    raise typer.Exit(0 if checkup.has_passed else 1)


def _broker(url: str, username: str | None, password_file: Path | None, **files: Path | None) -> "Mqtt":
    from loadvane.config.loading import section_from_options
    from loadvane.config.mqtt import Mqtt

    password = password_file and {"file": password_file}
    return section_from_options(Mqtt, {"url": url, "username": username, "password": password, **files})


def _filters(topics: list[str] | None) -> list[str]:
    from loadvane.config.source import check_topic
    from loadvane.ingest.topics import disjoint

    try:
        return disjoint(map(check_topic, topics or ()))
    except ValueError as error:
        raise SettingsError(f"--topic {error}.") from None


def _survey(mqtt: "Mqtt", topics: list[str] | None, seconds: float) -> "Survey":
    from loadvane.commissioning.listening import listen
    from loadvane.commissioning.survey import Survey

    survey, filters = Survey(mqtt.prefix), _filters(topics) or ["#"]
    typer.echo(f"Listening for {seconds:g} s...", err=True)
    if refusal := listen(mqtt, filters, seconds, survey.hear):
        raise SettingsError(f"{refusal} Give --topic with what this login may read.")
    if not survey.topics:
        raise SettingsError("Nothing was heard. Give more --seconds, or check what this login may read.")
    if survey.is_cut_short:
        typer.echo("The broker carries more than can be listed. Narrow it down with --topic.", err=True)
    return survey
