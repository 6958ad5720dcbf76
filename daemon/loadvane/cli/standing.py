"""The commands that show how things stand. They only read, so they work with or without the daemon."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from loadvane import clock
from loadvane.cli.display import print_json, print_table, say
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption, JsonOption, SiteOption
from loadvane.clock import iso, local, millis
from loadvane.errors import SettingsError

if TYPE_CHECKING:
    from loadvane.pipeline.model_card import ModelCard
    from loadvane.units import Measure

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
def status(
    config: ConfigOption = DEFAULT_CONFIG, site: SiteOption = None, as_json: JsonOption = False
) -> None:
    """Show whether the daemon runs, how each meter stands, and what was wrong with the data."""
    from loadvane.config.loading import load_settings
    from loadvane.store.database import open_database
    from loadvane.store.problems import recent_problems
    from loadvane.web.overview import Survey
    from loadvane.web.probe import ask_health

    try:
        settings = load_settings(config)
    except SettingsError as error:
        raise SettingsError(f"{error}\nA running daemon keeps the settings that it last took.") from None
    health = ask_health(settings.http)
    if not as_json:  # first, because what the daemon has to say may be that the database cannot be opened
        say(f"Daemon: {health['status']}")
        for part, problem in health["problems"].items():
            say(f"  {part}: {problem}")
    with open_database(settings.state_dir) as db:
        overview = Survey(db, settings, settings.site_names(site), clock.now()).overview()
        problems = [p._asdict() | {"last": iso(p.last)} for p in recent_problems(db)]
    meters = [meter for own in overview.sites for meter in own.meters]
    if as_json:
        print_json({"daemon": health, "meters": meters, "problems": problems})
        return
    say()
    print_table(
        ("Site", "Meter", "Status", "Stage", "Last step", "Read", "Normal", "Alarms"),
        (
            (
                *(meter.site, meter.meter, meter.status.words, meter.stage),
                _when(meter.time, settings.sites[meter.site].timezone),
                *(_amount(figure, meter.unit) for figure in (meter.reading, meter.expected)),
                " ".join(meter.alarms),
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
    as_json: JsonOption = False,
) -> None:
    """Show each meter's forecast of the running step, and its outlook for 24 hours."""
    from loadvane.config.loading import load_settings
    from loadvane.pipeline.roster import Roster
    from loadvane.pipeline.standing import meter_forecast
    from loadvane.pipeline.state import SiteState
    from loadvane.store.database import open_database
    from loadvane.store.states import read_state

    settings, known, forecasts = load_settings(config), [], []
    with open_database(settings.state_dir) as db:
        for name in settings.site_names(site):
            roster, state = Roster.load(db, settings, name), SiteState.decode(read_state(db, name))
            for key in roster.layout.meters:
                known.append(roster.names[key])
                if meter in (None, roster.names[key]) and (made := meter_forecast(db, roster, state, key)):
                    forecasts.append((roster.site, roster.points[key].measure(roster.site.step), made))
    _check_meter(meter, known)
    if as_json:
        print_json([own for *_, own in forecasts])
        return
    if not forecasts:
        say("There is no forecast yet. The daemon makes one when a meter's first step has ended.")
    for place, measure, own in forecasts:
        rows = [own, *(row for row in own["outlook"] if row["time"] != own["time"])]
        has_weather = any(row["has_weather"] for row in own["outlook"])
        say(f"{own['site']}/{own['meter']}, with{'' if has_weather else 'out'} a weather forecast")
        print_table(
            ("Step from", "Forecast", "9 times in 10, from", "to"),
            (
                (
                    _when(row["time"], place.timezone),
                    *(_rate(row[k], measure) for k in ("forecast", "lower", "upper")),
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
    as_json: JsonOption = False,
) -> None:
    """Show each meter's models: what they were trained on, how well they do, and the inputs they kept."""
    from loadvane.config.loading import load_settings
    from loadvane.pipeline.model_card import model_cards
    from loadvane.store.database import open_database

    settings = load_settings(config)
    with open_database(settings.state_dir) as db:
        cards = [card for name in settings.site_names(site) for card in model_cards(db, settings, name)]
    _check_meter(meter, [card.meter for card in cards])
    cards = [card for card in cards if meter in (None, card.meter)]
    if as_json:
        print_json(cards)
        return
    for card in cards:
        _print_card(card, settings.sites[card.site].timezone)


def _print_card(card: "ModelCard", timezone: str) -> None:
    say(f"{card.site}/{card.meter}: {STAGES[card.stage]}")
    if card.trainings:
        say(f"Last training: {_when(card.trainings[0].time, timezone)} ({card.trainings[0].reason})")
    if card.untrained_because:
        say(f"Not trained: {card.untrained_because}")
    print_table(
        ("Model", "Weight", "Recent error", "Of the last value's", "Trained on"),
        (
            (
                model.name,
                _share(model.weight),
                _amount(model.recent_error, card.unit),
                _share(model.against_last_value),
                (on := model.trained_on) and f"{on.steps:,} steps, {on.first:.10} to {on.until:.10}",
            )
            for model in card.models
        ),
    )
    if selection := card.selection:
        shares = {name: f"{name} {_share(share)}" for name, share in selection.shap.items()}
        kept = [text for name, text in shares.items() if name not in selection.dropped]
        dropped = [shares.get(name, name) for name in selection.dropped]
        weights = [f"{name} {weight:.2f}" for name, weight in selection.input_weights.items() if weight]
        say(f"SHAP kept: {', '.join(kept or selection.kept)}")
        say(f"SHAP dropped: {', '.join(dropped) or 'nothing'}")
        say(f"The network's input weights: {', '.join(weights)}")
    if ensemble := card.ensemble:
        say(f"Cluster ensemble: {ensemble.clustering} with {ensemble.regressor}, K = {ensemble.clusters}")
    say()


def _check_meter(meter: str | None, known: list[str]) -> None:
    if meter is not None and meter not in known:
        names = ", ".join(dict.fromkeys(known))
        raise SettingsError(f'There is no meter "{meter}". Give --meter with one of: {names}.')


def _when(time: datetime | str | None, timezone: str) -> str:
    moment = datetime.fromisoformat(time) if isinstance(time, str) else time
    return f"{local(millis(moment), timezone):%a %Y-%m-%d %H:%M}" if moment else ""


def _amount(value: float | None, unit: str) -> str:
    from loadvane.alarms.wording import quantity

    return "" if value is None else quantity(value, unit)


def _rate(value: float | None, measure: "Measure") -> str:
    return "" if value is None else _amount(measure.rate(value), measure.rate_unit)


def _share(value: float | None) -> str:
    return "" if value is None else f"{100 * value:.0f} %"
