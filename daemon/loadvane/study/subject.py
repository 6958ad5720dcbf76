"""A site's stored steps, made ready for experiments."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from importlib.util import find_spec

from loadvane.clock import DAY, iso
from loadvane.errors import LoadvaneError
from loadvane.pipeline.forecasting import under_alarm
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.state import SiteState
from loadvane.store.database import Database
from loadvane.store.spool import stored_range
from loadvane.store.states import read_state
from loadvane.store.steps import step_frame
from loadvane_models.experiments.split import Split, split_in_time
from loadvane_models.forecast.options import MIN_TRAINING
from loadvane_models.series.layout import Layout

YEAR = 365 * DAY


class StudyError(LoadvaneError):
    """A study or a search cannot be made."""


def how_to_get(library: str, extra: str) -> str | None:
    """None if the library is installed."""
    return None if find_spec(library) else f"Install it with: pip install 'loadvane[{extra}]'"


def load_split(
    db: Database, roster: Roster, *, longest: int, test: int | None = None, order: Sequence[str] = ()
) -> Split:
    """The `longest` span before `test` or the end, by the points' names. Meters in `order` come first."""
    grid, layout = roster.site.grid, roster.layout
    spans = [span for key in layout.meters if (span := stored_range(db, "steps", int(key)))]
    if not spans:
        raise StudyError(f'No meter of "{roster.name}" has readings. Import history, or wait.')
    first, end = min(span[0] for span in spans), max(span[1] for span in spans) + grid.step
    if test is not None and not first < test < end:
        raise StudyError(f"--from should fall within the readings, from {iso(first)} to {iso(end)}.")
    start = max(first, grid.ceil((test or end) - longest))
    steps = step_frame(db, [int(key) for key in layout.meters + layout.inputs], grid, start, end)
    state = SiteState.decode(read_state(db, roster.name))
    masked = under_alarm(steps, {k: list(p.masks.values()) for k, p in state.points.items() if k in steps})
    split = split_in_time(
        _named(layout, roster.names, order),
        steps.rename(columns=roster.names),
        masked.rename(columns=roster.names),
        None if test is None else (grid.ceil(test) - start) // grid.step,
    )
    if split is None:
        raise StudyError(
            f"No meter has enough readings from {iso(start)} to {iso(end)}. They must come about every "
            f"{layout.step // timedelta(minutes=1)} minutes, and vary: {MIN_TRAINING.days} days of them to "
            "train on, then a day or more to choose by, and a day or more to test on. "
            "A study takes three weeks, and tuning eight."
        )
    return split


def _named(layout: Layout, names: Mapping[str, str], order: Sequence[str]) -> Layout:
    def named(keys: Sequence[str]) -> tuple[str, ...]:
        return tuple(names[key] for key in keys)

    meters = named(layout.meters)
    return replace(
        layout,
        meters=tuple(name for name in dict.fromkeys([*order, *meters]) if name in meters),
        inputs=named(layout.inputs),
        parts={names[meter]: named(parts) for meter, parts in layout.parts.items()},
        angles=named(layout.angles),
        temperature=layout.temperature and names[layout.temperature],
    )
