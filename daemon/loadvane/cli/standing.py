"""The commands that show how things stand. They only read, so they work with or without the daemon."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from loadvane.cli.display import print_json, print_table, say
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption, JsonOption, SiteOption
from loadvane.clock import iso, local, millis
from loadvane.errors import SettingsError

if TYPE_CHECKING:
    from loadvane.pipeline.roster import Roster
    from loadvane.pipeline.state import SiteState
    from loadvane.store.database import Database

app = typer.Typer()
MeterOption = Annotated[str | None, typer.Option("--meter", help="Only this meter.")]

PROBLEMS_SHOWN = 10
STAGES = {
    "waiting": "no readings yet",
    "learning": "learning; stuck and silent meters are caught",
    "profile": "watched, by its profile",
    "trained": "watched, by trained models",
}


@app.command(epilog="Example: loadvane status --site hq")
def status(config: ConfigOption = DEFAULT_CONFIG, site: SiteOption = None, json: JsonOption = False) -> None:
    """Show whether the daemon runs, how each meter stands, and what was wrong with the data."""
    from loadvane.config.loading import load_settings
    from loadvane.pipeline.standing import meter_state
    from loadvane.store.database import open_database
    from loadvane.store.problems import recent_problems
    from loadvane.web.probe import ask_health

    settings = load_settings(config)
    health = ask_health(settings.http)
    meters = [meter_state(*each) for each in _meters(config, site, None)]
    with open_database(settings.state_dir) as db:
        problems = [p._asdict() | {"last": iso(p.last)} for p in recent_problems(db)]
    if json:
        print_json({"daemon": health, "meters": meters, "problems": problems})
        return
    say(f"Daemon: {health['status']}")
    for part, problem in health["problems"].items():
        say(f"  {part}: {problem}")
    say()
    print_table(
        ("Site", "Meter", "Stage", "Last step", "Read", "Normal", "Alarms"),
        (
            (
                *(meter["site"], meter["meter"], STAGES[meter["stage"]]),
                _when(meter["time"], settings.sites[meter["site"]].timezone),
                *(_amount(meter[figure], meter["unit"]) for figure in ("reading", "expected")),
                " ".join(meter["alarms"]),
            )
            for meter in meters
        ),
    )
    if problems:
        say(f"\nThe latest problems with data ({len(problems)} in all; --json has each):")
        columns = ("subject", "reason", "times", "last", "detail")
        rows = ([problem[column] for column in columns] for problem in problems[:PROBLEMS_SHOWN])
        print_table(("Where", "What", "Times", "Last", "Detail"), rows)


@app.command(epilog="Example: loadvane forecast --site hq --meter main")
def forecast(
    config: ConfigOption = DEFAULT_CONFIG,
    site: SiteOption = None,
    meter: MeterOption = None,
    json: JsonOption = False,
) -> None:
    """Show each meter's forecast of the running step, and its outlook for 24 hours."""
    from loadvane.pipeline.standing import meter_forecast

    found = [(each[1].site.timezone, meter_forecast(*each)) for each in _meters(config, site, meter)]
    forecasts = [(timezone, own) for timezone, own in found if own]
    if json:
        print_json([own for _, own in forecasts])
        return
    if not forecasts:
        say("There is no forecast yet. The daemon makes one when a meter's first step has ended.")
    for timezone, own in forecasts:
        rows = [own, *(row for row in own["outlook"] if row["time"] != own["time"])]
        has_weather = any(row["has_weather"] for row in own["outlook"])
        say(f"{own['site']}/{own['meter']}, with{'' if has_weather else 'out'} a weather forecast")
        print_table(
            ("Step from", "Forecast", "9 times in 10, from", "to"),
            (
                (
                    _when(row["time"], timezone),
                    *(_amount(row[k], own["unit"]) for k in ("forecast", "lower", "upper")),
                )
                for row in rows
            ),
        )
        say()


@app.command(epilog="Example: loadvane models --site hq")
def models(
    config: ConfigOption = DEFAULT_CONFIG,
    site: SiteOption = None,
    meter: MeterOption = None,
    json: JsonOption = False,
) -> None:
    """Show each meter's models: what they were trained on, how well they do, and the inputs they kept."""
    from loadvane.pipeline.model_card import model_card

    cards = [(each[1].site.timezone, model_card(*each)) for each in _meters(config, site, meter)]
    if json:
        print_json([card for _, card in cards])
        return
    for timezone, card in cards:
        _print_card(card, timezone)


def _print_card(card: dict[str, Any], timezone: str) -> None:
    say(f"{card['site']}/{card['meter']}: {STAGES[card['stage']]}")
    if card["last_training"]:
        say(f"Last training: {_when(card['last_training'], timezone)} ({card['training_reason']})")
    if card["untrained_because"]:
        say(f"Not trained: {card['untrained_because']}")
    print_table(
        ("Model", "Weight", "Recent error", "Of the last value's", "Trained on"),
        (
            (
                model["name"],
                _share(model["weight"]),
                _amount(model["recent_error"], card["unit"]),
                _share(model["against_last_value"]),
                model["trained_on"]
                and "{steps:,} steps, {first:.10} to {until:.10}".format(**model["trained_on"]),
            )
            for model in card["models"]
        ),
    )
    if selection := card["selection"]:
        shares = [f"{name} {_share(share)}" for name, share in selection["shap"].items()]
        weights = [f"{name} {weight:.2f}" for name, weight in selection["input_weights"].items()]
        say(f"SHAP kept: {', '.join(shares or selection['kept'])}")
        say(f"SHAP dropped: {', '.join(selection['dropped']) or 'nothing'}")
        say(f"The network's input weights: {', '.join(weights)}")
    if ensemble := card["ensemble"]:
        say("Cluster ensemble: {clustering} with {regressor}, K = {clusters}".format(**ensemble))
    say()


def _meters(
    config: Path, site: str | None, meter: str | None
) -> Iterator[tuple["Database", "Roster", "SiteState", str]]:
    from loadvane.config.loading import load_settings
    from loadvane.pipeline.roster import Roster
    from loadvane.pipeline.state import SiteState
    from loadvane.store.database import open_database
    from loadvane.store.states import read_state

    settings, known = load_settings(config), []
    with open_database(settings.state_dir) as db:
        for name in [settings.site_name(site)] if site else settings.sites:
            roster, state = Roster.load(db, settings, name), SiteState.decode(read_state(db, name))
            known += [roster.names[key] for key in roster.layout.meters]
            yield from (
                (db, roster, state, k) for k in roster.layout.meters if meter in (None, roster.names[k])
            )
    if meter is not None and meter not in known:
        raise SettingsError(f'There is no meter "{meter}". Give --meter with one of: {", ".join(known)}.')


def _when(time: str | None, timezone: str) -> str:
    return f"{local(millis(datetime.fromisoformat(time)), timezone):%a %Y-%m-%d %H:%M}" if time else ""


def _amount(value: float | None, unit: str) -> str:
    from loadvane.alarms.wording import quantity

    return "" if value is None else quantity(value, unit)


def _share(value: float | None) -> str:
    return "" if value is None else f"{100 * value:.0f} %"
