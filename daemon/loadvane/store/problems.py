"""A bounded tally of what was wrong with the data, for the operator to see."""

from collections.abc import Iterable
from typing import NamedTuple

from loadvane.store.database import Database

MAX_PROBLEMS = 1000


class Problem(NamedTuple):
    subject: str  # a topic, or site/point
    reason: str  # one of a few fixed phrases, so that repeats add up
    times: int
    last: int
    detail: str = ""  # of the latest occurrence


def report_problems(db: Database, problems: Iterable[Problem]) -> None:
    changed = db.executemany(
        """INSERT INTO problems VALUES (?, ?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET count = count + excluded.count, last = excluded.last,
                                     detail = excluded.detail""",
        problems,
    ).rowcount
    if changed > 0:
        db.execute(
            """DELETE FROM problems WHERE (subject, reason) IN
               (SELECT subject, reason FROM problems ORDER BY last DESC LIMIT -1 OFFSET ?)""",
            (MAX_PROBLEMS,),
        )


def recent_problems(db: Database, limit: int = MAX_PROBLEMS) -> list[Problem]:
    return list(map(Problem._make, db.execute("SELECT * FROM problems ORDER BY last DESC LIMIT ?", (limit,))))
