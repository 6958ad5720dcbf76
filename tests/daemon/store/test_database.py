import pytest

from loadvane.errors import StateError
from loadvane.store.database import open_database, transaction
from loadvane.store.migrations import current_version
from loadvane.store.points import point_id, points_of
from loadvane.store.problems import MAX_PROBLEMS, Problem, recent_problems, report_problems


def test_a_newer_database_is_refused_untouched(tmp_path):
    with open_database(tmp_path) as db:
        db.execute(f"PRAGMA user_version = {current_version() + 1}")
    before = (tmp_path / "loadvane.db").read_bytes()

    with pytest.raises(StateError, match="newer loadvane"), open_database(tmp_path):
        pass
    assert (tmp_path / "loadvane.db").read_bytes() == before


def test_a_transaction_that_fails_leaves_nothing(db):
    with pytest.raises(ZeroDivisionError), transaction(db):
        point_id(db, "hq", "main") / 0

    assert points_of(db, "hq") == []


def test_problems_add_up_and_stay_bounded(db):
    report_problems(db, [Problem(f"topic/{n}", "not a number", 1, n) for n in range(2 * MAX_PROBLEMS)])
    report_problems(db, [Problem("topic/1999", "not a number", 2, 5000)])

    problems = recent_problems(db, 10 * MAX_PROBLEMS)
    assert (len(problems), problems[0].times) == (MAX_PROBLEMS, 3)


def test_a_damaged_database_is_named_with_the_way_out(tmp_path):
    (tmp_path / "loadvane.db").write_bytes(b"damage" * 1000)

    with pytest.raises(StateError, match="restore a backup"), open_database(tmp_path):
        pass
