import pytest

from loadvane.alarms.actions import pauses_in_force
from loadvane.store.alarms import find_alarms, history_of, service_changes
from loadvane.store.database import open_database
from loadvane_models.detect.conditions import Kind
from tests.timeline import Timeline, at, high, office


@pytest.fixture
def main(db, tmp_path):
    return Timeline(db, office(tmp_path))


def test_one_fault_is_one_alarm_whose_figures_stay_current(main):
    assert main.step(8) == []
    assert main.step(9, high(kind=Kind.SUDDEN)) == ["raised"]
    assert [main.step(hour, high()) for hour in (10, 11, 12)] == [[], [], []]
    assert (main.alarm.figures.amount, main.alarm.kind) == (160, "sustained")
    assert main.step(13) == ["cleared"]

    (alarm,) = main.alarms
    assert (alarm.onset, alarm.raised, alarm.cleared) == (at(8), at(9), at(13))
    assert [event.name for event in history_of(main.db, alarm.id)] == ["raised", "cleared"]
    assert alarm.message.endswith("160 kWh in all. This is now over.")


def test_a_replay_repeats_the_id_even_of_an_early_warning(main, tmp_path):
    assert main.warn(8.2, high(kind=Kind.SUDDEN, new_excess=())) == ["raised"]
    assert main.warn(8.3, high(kind=Kind.SUDDEN, new_excess=())) == []
    assert main.step(9, high(kind=Kind.SUDDEN)) == []
    with open_database(tmp_path / "other", durable=False) as db:
        replay = Timeline(db, office(tmp_path))
        replay.step(9, high(kind=Kind.SUDDEN))
        assert replay.alarm.id == main.alarm.id
    assert main.alarm.raised == at(8.2)


def test_faults_of_one_kind_in_one_step_have_their_own_ids(main):
    own = high(kind=Kind.STUCK, key="part", part=main.keys["lights"])
    assert main.step(9, high(key="a"), high(key="b"), own) == ["raised"] * 3
    assert sorted((a.meter, a.part or "") for a in main.alarms) == [("main", "")] * 2 + [("main", "lights")]


def test_an_old_fault_that_doubles_is_updated_within_hours_and_once(main):
    for hour in range(9, 109):
        main.step(hour, high(20))
    events = [name for hour in range(109, 121) for name in main.step(hour, high(22, new_excess=(40.0,)))]
    assert events == ["updated"]
    assert "In the last hours the excess has been 38 kW." in main.alarm.message


def test_a_steady_fault_does_not_get_worse_as_its_average_catches_up(main):
    main.step(9, high(16, new_excess=(0.5, 0.5, 47.0)))
    assert [main.step(9 + n, high(47 * (n + 1) / (n + 3), new_excess=(47.0,))) for n in range(1, 9)] == [
        []
    ] * 8


def test_a_busy_mornings_excess_is_not_set_against_the_nights_normal(main):
    for hour in range(9, 21):
        main.step(hour, high(9, normal=45.0, new_excess=(44.0,), reading=130.0))
    assert main.alarm.severity == "major"


def test_severity_rises_and_never_falls(main):
    for hour, excess, events, severity in [
        (9, 12, ["raised"], "minor"),
        (10, 16, ["updated"], "major"),
        (11, 5, [], "major"),
    ]:
        assert (main.step(hour, high(excess)), main.alarm.severity) == (events, severity)


def test_silence_never_clears_the_high_load_alarm(main):
    main.step(10, high())
    assert main.silence(10.5, since=10) == ["raised"]
    for hour in range(11, 17):
        assert main.step(hour, high(new_excess=(0.0,))) + main.silence(hour, since=10) == []
    assert main.silence(16, since=None) == ["cleared"]
    assert [(a.kind, a.state, a.figures.amount) for a in main.alarms] == [
        ("sustained", "open", 40),
        ("silent", "cleared", None),
    ]


def test_a_healthy_step_never_clears_a_silence(main):
    main.silence(10.5, since=10)
    assert main.step(11) == []
    assert main.alarm.state == "open"


def test_a_lasting_change_stays_listed_and_costed_beside_the_next_fault(main):
    main.step(9, high())
    assert main.step(10, high(lasting=True)) == ["lasting"]
    assert main.step(11, high(lasting=True), high(onset=10)) == ["raised"]
    lasting, _ = find_alarms(main.db, listed=True)
    assert (lasting.state, lasting.cleared, lasting.figures.amount) == ("lasting", at(10), 120)
    assert main.step(12, high(onset=10)) == ["cleared"]
    assert (main.alarms[0].cleared, main.alarms[0].ended) == (at(10), at(12))


@pytest.mark.parametrize(("verb", "state"), [("accept", "accepted"), ("dismiss", "dismissed")])
def test_a_verdict_closes_it_for_good_although_the_condition_lingers(main, verb, state):
    main.step(9, high())
    assert main.act(9.5, verb) == [state]
    assert main.step(10, high()) + main.step(11) == []
    assert (main.alarm.state, main.alarm.cleared) == (state, at(9.5))
    verdict = history_of(main.db, main.alarm.id)[-1]
    assert (verdict.who, verdict.time, verdict.comment) == ("caretaker", at(9.5), "on it")
    assert main.step(12, high(onset=11)) == ["raised"]


def test_a_cleared_alarm_can_only_be_dismissed_and_only_once(main):
    main.step(9, high())
    main.step(10)
    assert [main.act(20, verb) for verb in ("accept", "acknowledge", "dismiss", "dismiss")] == [
        [],
        [],
        ["dismissed"],
        [],
    ]
    assert (main.alarm.cleared, main.alarm.key) == (at(10), "fault-8")


def test_a_fault_that_outlasts_its_shelf_comes_back(main):
    main.step(9, high())
    assert main.act(9.5, "shelve", until=12) == ["shelved"]
    assert (main.step(10, high()), main.tick(11.9), main.alarm.status) == ([], [], "shelved")
    assert (main.tick(12), main.alarm.status) == (["unshelved"], "unacknowledged")


def test_a_fault_that_outlasts_its_time_out_of_service_is_raised_with_all_its_excess(main):
    assert main.act(7, "out_of_service", meter="main") == []
    assert main.step(9, high()) + main.silence(9.6, since=9) + main.step(10, high()) == []
    assert [pause.comment for pause in pauses_in_force(service_changes(main.db), at(10))] == ["on it"]
    main.act(10, "in_service", meter="main")
    assert main.step(11, high()) == ["raised"]
    assert main.alarm.figures.amount == 120
    assert pauses_in_force(service_changes(main.db), at(11)) == []


def test_an_open_alarm_follows_its_meter_out_of_service_and_back(main):
    main.step(9, high())
    assert (
        main.act(9.1, "out_of_service", meter="gas") + main.act(9.1, "out_of_service", meter="lights") == []
    )
    assert main.act(9.2, "out_of_service", until=11) == ["out_of_service"]
    assert main.tick(11) == ["in_service"]


def test_a_sub_meter_out_of_service_leaves_its_parent_watched(main):
    main.act(7, "out_of_service", meter="lights")
    main.act(7.5, "in_service", meter="main")
    main.step(9, high(), high(kind=Kind.STUCK, key="part", part=main.keys["lights"]))
    assert [alarm.kind for alarm in main.alarms] == ["sustained"]


def test_work_in_a_maintenance_window_raises_nothing_even_while_its_condition_fades(db, tmp_path):
    window = {"start": "2026-03-02T08:00", "end": "2026-03-02T09:30"}
    main = Timeline(db, office(tmp_path, site={"alarms": {"maintenance": [window]}}))
    assert (
        main.step(9, high()) + main.step(10, high()) + main.step(11, high(new_excess=(1.0,))) + main.step(12)
        == []
    )
    assert main.step(13, high(onset=12)) == ["raised"]


def test_a_planned_window_covers_a_backlog_that_comes_after_it(main):
    main.act(1, "maintenance", meter="main", start=8, until=10)
    main.tick(30)
    assert main.step(3, high(onset=2)) + main.step(4) == ["raised", "cleared"]
    assert main.step(9, high()) + main.step(10) == []


def test_a_renamed_point_keeps_its_alarms(main):
    main.step(9, high())
    main.db.execute("UPDATE points SET name = 'incomer' WHERE name = 'main'")
    assert [alarm.meter for alarm in find_alarms(main.db, meter="incomer")] == ["incomer"]


def test_a_retired_point_clears_its_alarms(main):
    main.step(9, high())
    assert [event.name for event in main.annunciator.retire(at(10))] == ["cleared"]
    assert main.annunciator.alarms == []
