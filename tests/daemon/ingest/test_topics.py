from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from loadvane.ingest.topics import disjoint

LEVELS = st.lists(st.sampled_from("ab+"), min_size=1, max_size=3)
FILTERS = st.tuples(LEVELS, st.sampled_from(["", "/#"])).map(lambda parts: "/".join(parts[0]) + parts[1])
TOPICS = st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map("/".join)


@given(st.lists(FILTERS, max_size=6), st.lists(TOPICS, min_size=10))
def test_a_wanted_topic_matches_exactly_one_subscription(wanted, topics):
    filters = disjoint(wanted)
    for topic in topics:
        is_wanted = any(topic_matches_sub(each, topic) for each in wanted)
        assert is_wanted <= sum(topic_matches_sub(each, topic) for each in filters) <= 1


def test_filters_that_do_not_overlap_are_not_widened():
    assert disjoint(["a/{x}/kw", "a/b/kw", "a/b/kwh", "c/#"]) == ["a/+/kw", "a/b/kwh", "c/#"]
