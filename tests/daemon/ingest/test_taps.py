import json

from hypothesis import given
from hypothesis import strategies as st

from tests.daemon.ingest.rig import Bench, settings_of

AUTUMN = 1_761_443_400_000  # 2025-10-26 01:50 UTC, in the second of Berlin's two hours from 02:00
SETTINGS = settings_of(
    {
        "a": {"topic": "bas/+", "value": "a", "time": "ts", "multiplier": -2.5},
        "{id}_b": {"topic": "bas/{id}", "value": "in.b", "time": "ts", "partial": True},
        "one_b": {"multiplier": 1e300},
        "c": {"topic": "bas/one", "value": "c", "time": "ts", "time_zone": "UTC"},
        "d": {"topic": "bas/one", "value": "a"},
        "e": {"topic": "bas/one", "value": "c", "time": "ts", "gaps": [7]},
        "f": {"topic": "bas/one", "value": "c", "time": "ts"},
    }
)
VALUES = st.floats() | st.integers(0, 9) | st.sampled_from([10**70, None, True, "5 W", "x", [1], {}])
LOCAL_TIMES = st.sampled_from(["01:50", "02:05", "02:20", "02:30"]).map("2025-10-26T{}".format)
TIMES = LOCAL_TIMES | st.sampled_from([AUTUMN, 2 * AUTUMN, 5, None, "soon", []])
PAYLOADS = st.fixed_dictionaries(
    {"ts": TIMES}, optional={"a": VALUES, "c": VALUES, "in": st.fixed_dictionaries({"b": VALUES}) | VALUES}
)
PLAIN = {"ts": "2025-10-26T01:00", "a": 1, "c": 1, "in": {"b": 1}}


@given(st.lists(st.tuples(st.sampled_from(["bas/one", "bas/two"]), PAYLOADS | VALUES), min_size=4))
def test_the_short_cut_gives_what_the_long_way_does(messages):
    short, long = Bench(SETTINGS), Bench(SETTINGS)
    for feed in long.decoder.feeds:
        feed.plain_keys = ()

    for topic, payload in [("bas/two", PLAIN), ("bas/one", PLAIN), *messages]:
        text = json.dumps(payload)
        assert short.send(topic, text, AUTUMN) == long.send(topic, text, AUTUMN)
    assert list(map(str, short.refusals)) == list(map(str, long.refusals))
