"""Run a backtest that has been set up, and write its results."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from loadvane.backtest.setting_up import Setup, stored
from loadvane.clock import DAY, HOUR, iso, millis
from loadvane.config.point import PointKind
from loadvane.files.intervals import spoken, usual_interval
from loadvane.files.reading import Progress
from loadvane.files.results import write_alarms, write_forecasts, writing_to
from loadvane.fleet.pool import Pool
from loadvane.fleet.sweep import unshown
from loadvane.history.conversion import HistoryError
from loadvane.history.judging import alarm_lines
from loadvane.history.moments import moment
from loadvane.pipeline.replay import replay
from loadvane.report import write_report
from loadvane.report.scorecard import Scorecard, scorecard
from loadvane.store.alarms import find_alarms

LEARNING = 56 * DAY


class Outcome(NamedTuple):
    summary: list[str]
    alarms: int
    scorecard: Scorecard | None  # None if nothing could be judged


class Backtest(NamedTuple):
    setup: Setup
    since: str | None
    multiply: bool | None
    title: str

    def run(self, out: Path, progress: Progress) -> Outcome:
        """In this process."""
        name, start = self.setup.name, _start(self.setup, self.since)
        with writing_to(out), stored(self.setup, self.multiply, progress) as (db, settings):
            replay(settings, name, start, progress)
            write_forecasts(db, settings, [name], out / "forecasts.csv", start)
            write_alarms(db, settings, [name], out / "alarms.csv", start)
            report = write_report(db, settings, name, out / "report.html", start, self.title)
            alarms = find_alarms(db, sites=[name], since=start)
        opening = f"From {iso(start)} to {iso(self.setup.last_row)} loadvane would have raised"
        card = scorecard(report, settings.tariffs) if report else None
        return Outcome(alarm_lines(opening, alarms), len(alarms), card)

    def run_in(self, pool: Pool, out: Path) -> Outcome:
        outcome, files = pool.run(self._run_and_pack)
        with writing_to(out):
            for name, content in files.items():
                (out / name).write_bytes(content)
        return outcome

    def _run_and_pack(self) -> tuple[Outcome, dict[str, bytes]]:
        with TemporaryDirectory() as folder:
            outcome = self.run(Path(folder), unshown)
            return outcome, {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def _start(setup: Setup, since: str | None) -> int:
    site = setup.site
    meters = [
        channel
        for (_, name), channel in setup.channels.items()
        if (point := site.point(name)) and point.kind is not PointKind.SENSOR
    ]
    if not meters:
        raise HistoryError("The file has readings for sensors only, so there is nothing to judge.")
    interval = min(usual_interval(channel.times) for channel in meters)
    if interval > max(2 * millis(site.step), HOUR):
        raise HistoryError(
            f"The readings are {spoken(interval)} apart. A backtest needs one about every hour, or more."
        )
    first = min(int(channel.times[0]) for channel in meters)
    if since is None:
        # A short file is split, so that there is something to show.
        return site.grid.floor(first + min(LEARNING, (setup.last_row - first) * 2 // 3))
    start = moment(since, site.timezone, "--from")
    if start > setup.last_row:
        raise HistoryError(f"--from is after the file's last row, which is at {iso(setup.last_row)}.")
    return start
