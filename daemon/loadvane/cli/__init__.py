"""The command line. Each module imports what is heavy inside its commands, so that help is quick."""

import io
import sys

import typer

from loadvane.cli import (
    alarm_actions,
    alarms,
    backfill,
    backtest,
    backup,
    commissioning,
    daemon,
    history,
    notify,
    points,
    standing,
    study,
    tune,
)
from loadvane.errors import LoadvaneError

app = typer.Typer(
    help="Learn what each of a building's meters should read, and raise an alarm when one doesn't.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(daemon.app)
app.add_typer(commissioning.app)
app.add_typer(backtest.app)
app.add_typer(study.app)
app.add_typer(tune.app)
app.add_typer(history.app)
app.add_typer(backfill.app)
app.add_typer(points.app, name="points")
app.add_typer(standing.app)
alarms.app.add_typer(alarm_actions.app)
app.add_typer(alarms.app)
app.add_typer(notify.app)
app.add_typer(backup.app)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may have no degree sign
    try:
        app()
    except LoadvaneError as error:
        sys.exit(str(error))
