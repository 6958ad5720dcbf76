from loadvane.clock import HOUR
from loadvane.ingest.feed import Target
from loadvane.ingest.ledger import Delivery, Ledger
from loadvane_models.series.flags import Flag
from tests.daemon.ingest.rig import NOW, settings_of


def target_of(**point):
    return Target("hq", "p", settings_of({"p": point}).sites["hq"].points["p"])


def rows(db, ledger):
    ledger.write(NOW)
    return db.execute("SELECT time - ?, value, flags FROM readings ORDER BY time", (NOW,)).fetchall()


def test_values_of_one_millisecond_are_all_kept_even_across_a_restart(db):
    target = target_of()
    for _ in range(2):
        ledger = Ledger(db)
        ledger.add([(target, None, 1.0), (target, None, 2.0)], NOW, Delivery.LIVE)
        found = rows(db, ledger)
    assert found == [(0, 1, 0), (1, 2, 0), (2, 1, 0), (3, 2, 0)]


def test_a_stale_repeat_starts_a_gap_without_erasing_the_good_reading(db):
    target, ledger = target_of(), Ledger(db)
    ledger.add([(target, NOW, value) for value in (5.0, 5.0, None, None)], NOW, Delivery.LIVE)
    assert rows(db, ledger) == [(0, 5, 0), (1, None, 0)]


def test_an_amounts_stamp_is_its_start_only_if_the_message_has_a_time(db):
    amount, ledger = {"kind": "energy", "unit": "kWh"}, Ledger(db)
    usual, at_end, at_start = (target_of(**amount, stamp=stamp) for stamp in (None, "end", "start"))
    ledger.add([(usual, NOW - 2, 1.0), (at_end, NOW - 1, 1.0), (usual, None, 1.0)], NOW, Delivery.LIVE)
    ledger.add([(at_start, None, 1.0)], NOW + 1, Delivery.LIVE)
    assert [flags for *_, flags in rows(db, ledger)] == [0, Flag.ENDS_INTERVAL, Flag.ENDS_INTERVAL, 0]


def test_an_on_change_value_does_not_hold_through_an_outage_in_which_it_changed(db):
    target, ledger = target_of(on_change=True), Ledger(db)
    ledger.add([(target, None, 5.0)], NOW - 2 * HOUR, Delivery.LIVE)
    ledger.listened_until = NOW - HOUR
    ledger.add([(target, None, 6.0), (target, None, 7.0)], NOW, Delivery.QUEUED)
    assert rows(db, ledger) == [(-2 * HOUR, 5, 0), (-HOUR, None, 0), (0, 6, Flag.QUEUED), (1, 7, Flag.QUEUED)]
