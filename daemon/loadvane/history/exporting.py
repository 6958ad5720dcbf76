"""Write what the store holds back out."""

from collections.abc import Callable, Sequence
from pathlib import Path

from loadvane.config.settings import Settings
from loadvane.files import results
from loadvane.files.reading import Progress
from loadvane.store.database import Database, open_database

TABLES: dict[str, Callable[[Database, Settings, Sequence[str], Path, int], None]] = {
    "readings.csv": results.write_readings,
    "steps.csv": results.write_steps,
    "forecasts.csv": results.write_forecasts,
    "alarms.csv": results.write_alarms,
}


def export(
    settings: Settings, site_names: Sequence[str], folder: Path, start: int, progress: Progress
) -> None:
    with open_database(settings.state_dir) as db, results.writing_to(folder):
        for done, (name, write) in enumerate(TABLES.items(), 1):
            write(db, settings, site_names, folder / name, start)
            progress("Writing", done / len(TABLES))
