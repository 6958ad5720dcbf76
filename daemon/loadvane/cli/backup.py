"""Copy the state to one file, and bring it back."""

from pathlib import Path
from typing import Annotated

import typer

from loadvane.cli.display import say
from loadvane.cli.options import DEFAULT_CONFIG, ConfigOption
from loadvane.errors import StateError

app = typer.Typer()


@app.command(epilog="Example: loadvane backup /mnt/usb")
def backup(
    target: Annotated[str, typer.Argument(help="A folder to put it in, or a new file such as state.zip.")],
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Save the readings, alarms and all that was learned. The daemon may go on running.

    The settings and their secrets are left out.
    """
    from loadvane.config.loading import load_settings
    from loadvane.store.backup import write_backup

    path = Path(target)
    # It is not made, because it may belong on a drive that is not mounted.
    if (target.endswith("/") or not path.suffix) and not path.is_dir():
        raise StateError(f"There is no folder {target}. Make it first, or name a file such as state.zip.")
    written = write_backup(load_settings(config).state_dir, path)
    say(f"Wrote {written} ({written.stat().st_size:,} bytes).")


@app.command(epilog="Example: loadvane restore /mnt/usb/loadvane-20260302T090000Z.zip")
def restore(
    source: Annotated[Path, typer.Argument(help="A file that `loadvane backup` wrote.")],
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Check a backup, and put it in place of the present state, which is kept. Stop the daemon first."""
    from loadvane.config.loading import load_settings
    from loadvane.pipeline.lock import exclusive
    from loadvane.store.backup import restore_backup

    state_dir = load_settings(config).state_dir
    with exclusive(state_dir):
        kept = restore_backup(source, state_dir)
    say(f"Restored {source} to {state_dir}.")
    if kept:
        say(f"What it replaced is in {kept}. Delete that folder when you are sure.")
