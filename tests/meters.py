"""A site in a store, to feed readings to and read steps from."""

from itertools import count

from loadvane.clock import HOUR, MINUTE
from loadvane.config.site import Site
from loadvane.pipeline.rolling import roll_up_site
from loadvane.store.database import transaction
from loadvane.store.points import mark_complete, point_id
from loadvane.store.problems import recent_problems
from loadvane.store.readings import add_readings
from loadvane.store.steps import EARLIEST, LATEST, step_frame, step_rows

START = 1_772_409_600_000  # a Monday's midnight
_sites = count()


def every(minutes, values, start=0):
    return [(start + n * minutes, value) for n, value in enumerate(values)]


class Meters:
    """Times are minutes from START. With no `points`, there is one point, named "m"."""

    def __init__(self, db, step="1h", points=None, **point):
        self.db, self.name = db, f"site{next(_sites)}"
        self.configure(step, points, **point)

    def configure(self, step="1h", points=None, **point):
        self.site = Site(timezone="UTC", step=step, points=points or {"m": point})

    def id(self, name="m"):
        return point_id(self.db, self.name, name)

    def store(self, readings, name="m", span=None, flags=0):
        """Each reading is a time and a value, and may have flags of its own."""
        point, span = self.id(name), span and span * MINUTE
        rows = [(point, at(time), value, span, int(sum(own, flags))) for time, value, *own in readings]
        with transaction(self.db):
            add_readings(self.db, rows)

    def add(self, readings, name="m", **options):
        self.store(readings, name, **options)
        self.roll()
        return self

    def complete(self, until, name="m"):
        with transaction(self.db):
            mark_complete(self.db, self.id(name), at(until))
        self.roll()
        return self

    def roll(self, clock=None):
        self.rolled = roll_up_site(self.db, self.name, self.site, None if clock is None else at(clock))

    def closed_until(self, name="m"):
        return (self.rolled[self.id(name)].closed_until - START) / MINUTE

    def rows(self, name="m", until=LATEST):
        return step_rows(self.db, self.id(name), EARLIEST, until)

    def closed(self, name="m"):
        return self.rows(name, self.rolled[self.id(name)].closed_until)

    def values(self, name="m"):
        return self.closed(name)["value"].tolist()

    def hours(self, name="m"):
        """The closed steps' values, by their hour."""
        return {(time - START) / HOUR: value for time, value, *_ in self.closed(name).tolist()}

    def judged(self, name="m"):
        """What the pipeline sees of the closed steps, with None for a gap."""
        point = self.id(name)
        frame = step_frame(self.db, [point], self.site.grid, START, self.rolled[point].closed_until)
        return [None if value != value else round(value, 9) for value in frame[str(point)]]

    def problems(self):
        return {p.reason: p.times for p in recent_problems(self.db) if p.subject.startswith(f"{self.name}/")}


def at(minutes):
    return START + round(minutes * MINUTE)
