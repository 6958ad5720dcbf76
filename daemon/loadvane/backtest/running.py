"""Run a backtest that has been set up, and write its results."""

from pathlib import Path

from loadvane.backtest.setting_up import Setup
from loadvane.clock import DAY, HOUR, iso, millis
from loadvane.config.point import PointKind
from loadvane.files.intervals import spoken, usual_interval
from loadvane.files.reading import Progress
from loadvane.files.results import write_alarms, write_forecasts, writing_to
from loadvane.history.conversion import HistoryError
from loadvane.history.judging import alarm_lines
from loadvane.history.loading import store_history
from loadvane.history.moments import moment
from loadvane.pipeline.replay import replay
from loadvane.report import write_report
from loadvane.store.alarms import find_alarms
from loadvane.store.database import open_database

LEARNING = 56 * DAY


def run_backtest(
    setup: Setup, since: str | None, multiply: bool | None, out: Path, title: str, progress: Progress
) -> list[str]:
    """Gives a summary for a person."""
    settings, sites = setup.settings, list(setup.settings.sites)
    start = _start(setup, since)
    with open_database(settings.state_dir, durable=False) as db, writing_to(out):
        store_history(
            db, settings, setup.channels, multiply=multiply, last_row=setup.last_row, progress=progress
        )
        for site in sites:
            suffix = f" {site}" if len(sites) > 1 else ""
            replay(settings, site, start, lambda stage, share, suffix=suffix: progress(stage + suffix, share))  # type: ignore[misc]
        write_forecasts(db, settings, sites, out / "forecasts.csv", start)
        write_alarms(db, settings, sites, out / "alarms.csv", start)
        write_report(db, settings, sites, out / "report.html", start, title)
        alarms = find_alarms(db, sites=sites, since=start)
    return [
        *alarm_lines(f"From {iso(start)} to {iso(setup.last_row)} loadvane would have raised", alarms),
        f"Open {out / 'report.html'}. Beside it are forecasts.csv and alarms.csv.",
    ]


def _start(setup: Setup, since: str | None) -> int:
    sites = setup.settings.sites
    meters = {
        (site, name): channel
        for (site, name), channel in setup.channels.items()
        if (point := sites[site].point(name)) and point.kind is not PointKind.SENSOR
    }
    if not meters:
        raise HistoryError("The file has readings for sensors only, so there is nothing to judge.")
    if all(
        usual_interval(channel.times) > max(2 * millis(sites[s].step), HOUR)
        for (s, _), channel in meters.items()
    ):
        interval = spoken(min(usual_interval(channel.times) for channel in meters.values()))
        raise HistoryError(
            f"The readings are {interval} apart. A backtest needs one about every hour, or more."
        )
    site = next(iter(sites.values()))
    first = min(int(channel.times[0]) for channel in meters.values())
    if since is None:
        # A short file is split, so that there is something to show.
        return site.grid.floor(first + min(LEARNING, (setup.last_row - first) * 2 // 3))
    start = moment(since, site.timezone, "--from")
    if start > setup.last_row:
        raise HistoryError(f"--from is after the file's last row, which is at {iso(setup.last_row)}.")
    return start
