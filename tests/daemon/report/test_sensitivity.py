"""The report's other sensitivities, against what the pipeline really does with them."""

import numpy as np
import pytest

from loadvane.clock import local, millis
from loadvane.pipeline.replay import replay
from loadvane.pipeline.what_if import alarms_at
from loadvane.report import write_report
from loadvane.report.sensitivity import LAXER, outcomes
from loadvane.store.database import open_database
from tests.daemon.pipeline.site_rig import Rig, day, office

# The readings end before a second training, whose masked hours would depend on the setting.
START = millis(day(49))


def backtest(db, folder, budget):
    """Faults of five hours, every other day, that grow from the size of the noise; and two plain ones."""
    readings = office(72)[["main"]]
    readings["main"] *= np.random.default_rng(0).normal(1, 0.04, len(readings))
    for number in range(11):
        readings.loc[day(50 + 2 * number, 9) : day(50 + 2 * number, 13), "main"] *= 1.1 + 0.04 * number
    for number in (67, 71):
        readings.loc[day(number, 1) : day(number, 4), "main"] *= 4
    rig = Rig(db, folder, alarms={"false_alarms_per_month": budget})
    rig.store(readings)
    replay(rig.settings, "hq", START)
    return rig


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sensitivity")
    with open_database(folder / "state", durable=False) as db:
        yield backtest(db, folder, 1)


def test_judging_again_at_the_same_setting_repeats_every_alarm_and_changes_nothing(rig):
    raised = rig.alarms()

    (again,) = alarms_at(rig.db, rig.settings, "hq", START, [1])

    assert len(raised) > 1
    assert again == raised == rig.alarms()


def test_the_laxer_outcome_is_that_of_a_backtest_with_that_setting(rig, db, tmp_path):
    stricter, as_set, laxer = outcomes(rig.db, rig.settings, "hq", START, rig.alarms())

    assert [outcome.budgets for outcome in (stricter, as_set, laxer)] == [[0.25], [1], [4]]
    assert len(stricter.alarms) < len(laxer.alarms)
    assert stricter.missed or laxer.added
    assert not as_set.missed + as_set.added
    assert laxer.alarms == backtest(db, tmp_path, LAXER).alarms()


def test_the_report_names_the_alarms_that_differ(rig, tmp_path):
    stricter, _, laxer = outcomes(rig.db, rig.settings, "hq", START, rig.alarms())

    write_report(rig.db, rig.settings, "hq", tmp_path / "report.html", START, "Office")

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    section = page.partition('<section id="sensitivity">')[2].partition("</section>")[0]
    assert section.count("<li>") >= len(stricter.missed + laxer.added) > 0
    for alarm in stricter.missed + laxer.added:
        assert f"{local(alarm.onset, 'UTC'):%-d %b %Y, %H:%M}" in section
    assert f"<td>{len(laxer.alarms)}</td>" in section
