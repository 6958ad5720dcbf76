"""Prove the routes that alarms are sent along."""

from typing import Annotated

import typer

from loadvane import clock
from loadvane.cli.display import print_json, say
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption, JsonOption
from loadvane.errors import LoadvaneError, SettingsError

app = typer.Typer(name="notify", help="Prove the routes that alarms are sent along.", no_args_is_help=True)


@app.command("test")
def send_test(
    route: Annotated[str | None, typer.Argument(help="The route's name; by default, every route.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
    as_json: JsonOption = False,
) -> None:
    """Send a test notice now, and fail if it is not taken. Example: loadvane notify test caretaker"""
    from loadvane.config.loading import load_settings
    from loadvane.notify.senders import courier_for

    settings = load_settings(config)
    routes = list(settings.notify.routes)
    if not routes:
        raise SettingsError(f"{config} has no routes. Add a [notify.routes.NAME] table, with via and url.")
    if route is not None and route not in routes:
        raise SettingsError(f"There is no route {route!r:.80}. The routes are: {', '.join(routes)}.")
    problems: dict[str, str | None] = {}
    for name in [route] if route else routes:
        try:
            courier_for(settings, name).send_test(clock.now())
            problems[name] = None
        except LoadvaneError as error:
            problems[name] = str(error)
        if not as_json:
            say(f"{name}: " + (f"FAILED: {problems[name]}" if problems[name] else "delivered"))
    if as_json:
        print_json(
            [{"route": name, "delivered": not text, "problem": text} for name, text in problems.items()]
        )
    if any(problems.values()):
        raise typer.Exit(1)
