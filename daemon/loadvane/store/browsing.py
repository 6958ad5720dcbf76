"""Questions that the console asks. Each reads a bounded number of rows, or leaves the sums to SQLite."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec

from loadvane.alarms.alarm import Alarm
from loadvane.store.alarms import find_alarms
from loadvane.store.database import Database
from loadvane_models.detect.conditions import Kind
from loadvane_models.series.flags import USABLE

# As `step_frame` has it: NULL unless the step is fit to judge, and an amount is scaled up to the whole step.
_READING = f"""iif(completeness >= {USABLE} AND NOT estimated,
    value / iif((SELECT are_amounts FROM rollups WHERE point = :point), completeness, 1), NULL)"""


class JudgedStep(NamedTuple):
    time: int
    reading: float | None
    expected: float | None
    lower: float | None
    upper: float | None


class Stretch(NamedTuple):
    """The steps of a day or more. `expected` is the mean over those that have a reading."""

    time: int
    reading: float | None
    lowest: float | None
    highest: float | None
    expected: float | None
    steps: int


def judged_steps(db: Database, point: int, start: int, end: int) -> list[JudgedStep]:
    rows = db.execute(
        f"""SELECT time, {_READING}, expected, expected_lower, expected_upper
            FROM steps LEFT JOIN forecasts USING (point, time)
            WHERE point = :point AND time >= :start AND time < :end ORDER BY time""",
        {"point": point, "start": start, "end": end},
    )
    return list(map(JudgedStep._make, rows))


def stretches(db: Database, point: int, edges: Sequence[int]) -> list[Stretch]:
    """One for each pair of neighbouring edges, however many steps lie between them."""
    query = f"""SELECT :start, avg(reading), min(reading), max(reading), avg(expected), count(*)
                FROM (SELECT {_READING} AS reading, expected
                      FROM steps LEFT JOIN forecasts USING (point, time)
                      WHERE point = :point AND time >= :start AND time < :end)
                WHERE reading NOT NULL"""
    pairs = ({"point": point, "start": start, "end": end} for start, end in pairwise(edges))
    return [Stretch._make(db.execute(query, pair).fetchone()) for pair in pairs]


def page_of_alarms(
    db: Database,
    sites: Collection[str],
    *,
    meter: str | None = None,
    kind: Kind | None = None,
    listed: bool | None = None,
    limit: int,
    offset: int = 0,
) -> list[Alarm]:
    """Those still listed, then those that have ended; newest first. `listed` picks one or the other."""
    rows = db.execute(
        """SELECT id FROM alarms
           WHERE site IN (SELECT value FROM json_each(:sites))
             AND (:listed IS NULL OR :listed = (ended IS NULL))
             AND (:kind IS NULL OR :kind = json_extract(CAST(alarm AS TEXT), '$.kind'))
             AND (:meter IS NULL OR point IN (SELECT id FROM points WHERE name = :meter)
                  OR :meter = json_extract(CAST(alarm AS TEXT), '$.part'))
           ORDER BY ended NOT NULL, raised DESC, id LIMIT :limit OFFSET :offset""",
        {"sites": msgspec.json.encode(list(sites)).decode(), "meter": meter, "kind": kind and kind.value}
        | {"listed": listed, "limit": limit, "offset": offset},
    )
    ids = [alarm_id for (alarm_id,) in rows]
    found = {alarm.id: alarm for alarm in find_alarms(db, ids=ids)}
    return [found[alarm_id] for alarm_id in ids]
