"""The commands that run the daemon."""

from typing import Annotated

import typer

from loadvane.cli.display import say
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption

app = typer.Typer()


@app.command(epilog="Example: loadvane run --config /etc/loadvane/loadvane.toml")
def run(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Watch the sites in the settings file, until SIGTERM or Ctrl-C. SIGHUP reloads the file."""
    from loadvane.service.memory import economise

    economise()
    from loadvane.service.daemon import run_daemon

    run_daemon(config)


@app.command("forget-future", epilog="Example: loadvane forget-future --yes")
def forget_future(
    config: ConfigOption = DEFAULT_CONFIG,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """After the clock has been ahead, delete what is dated in the future. Stop the daemon first."""
    from loadvane import clock
    from loadvane.config.loading import load_settings
    from loadvane.service import clock_check

    settings, now = load_settings(config), clock.now()
    if not yes:
        typer.confirm(f"The clock says {clock.iso(now)}. Delete all that is dated after that?", abort=True)
    say(f"Done. Readings deleted: {clock_check.forget_future(settings, now):,}.")


@app.command(epilog="Example: loadvane demo")
def demo(
    once: Annotated[bool, typer.Option("--once", help="Stop when the replay has raised its alarm.")] = False,
) -> None:
    """Watch a simulated office through an embedded broker, and see a fault raise an alarm."""
    from loadvane.demo.story import run_demo
    from loadvane.logs import configure_logs

    configure_logs()
    run_demo(say, once=once)
