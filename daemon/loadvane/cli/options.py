"""The options that many commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("/etc/loadvane/loadvane.toml")

ConfigOption = Annotated[
    Path, typer.Option("--config", "-c", envvar="LOADVANE_CONFIG", help="The settings file.")
]
SiteOption = Annotated[str | None, typer.Option("--site", help="The site, if the settings have several.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for a program.")]
