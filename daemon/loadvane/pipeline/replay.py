"""Run the pipeline to the end of the stored readings, in this process."""

from collections.abc import Callable

from loadvane.config.settings import Settings
from loadvane.pipeline.enrolment import mute
from loadvane.pipeline.runner import SiteRunner
from loadvane.store.database import open_database
from loadvane.worker.pool import Workers

ShowProgress = Callable[[str, float], None]


def replay(settings: Settings, site_name: str, start: int, progress: ShowProgress | None = None) -> None:
    """Learn from the steps before `start` as from an import, and judge the rest as the daemon would have."""
    with open_database(settings.state_dir, durable=False) as db:
        runner = SiteRunner(db, settings, site_name, Workers.inline())
        mute(runner.state, runner.roster, runner.roster.names, runner.roster.site.grid.floor(start))
        run_to_end(runner, progress)


def run_to_end(runner: SiteRunner, progress: ShowProgress | None) -> None:
    closed = runner.roll_up()
    began = None
    for _ in runner.catch_up(closed):
        cursors = {key: meter.cursor for key, meter in runner.state.meters.items()}
        # Learning muted history takes about a twentieth as long, step for step, as forecasting does.
        left = sum(
            max(closed[key] - cursor, 0)
            - 0.95 * max(min(runner.state.point(key).muted_until, closed[key]) - cursor, 0)
            for key, cursor in cursors.items()
        )
        began = began or left
        if progress:
            progress("Learning and judging", 1 - left / began if began else 1)
