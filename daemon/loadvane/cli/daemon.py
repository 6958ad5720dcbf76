"""The commands that run the daemon."""

from typing import Annotated

import typer

from loadvane.cli.display import say
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption

app = typer.Typer()


@app.command(epilog="Example: loadvane run --config /etc/loadvane/loadvane.toml")
def run(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Watch the sites in the settings file, until SIGTERM or Ctrl-C."""
    from loadvane.config.loading import load_settings
    from loadvane.logs import configure_logs

    settings = load_settings(config)
    configure_logs(settings.log.level, settings.log.style)
    from loadvane.service.daemon import run_daemon

    run_daemon(settings)


@app.command(epilog="Example: loadvane demo")
def demo(
    once: Annotated[bool, typer.Option("--once", help="Stop when the replay has raised its alarm.")] = False,
) -> None:
    """Watch a simulated office through an embedded broker, and see a fault raise an alarm."""
    from loadvane.demo.story import run_demo
    from loadvane.logs import configure_logs

    configure_logs()
    run_demo(say, once=once)
