from benchmarks.faults import Plan, run


def test_kills_and_outages_lose_no_reading_and_no_transition_and_a_repeat_carries_the_same_id(tmp_path):
    counts = run(tmp_path, Plan(kills=4, outages=1, hours=3, weeks=2))

    assert counts["alarms"] >= 2
    for fault in (
        "lost",
        "double-counted",
        "wrong hours of energy",
        "transitions not on MQTT",
        "transitions not in the backtest",
        "transitions not in InfluxDB",
        "alarms not sent to the webhook",
    ):
        assert counts[fault] == 0, counts
