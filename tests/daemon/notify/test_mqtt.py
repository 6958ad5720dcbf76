import json
import socket
from contextlib import contextmanager
from threading import Event, Thread

from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import CallbackAPIVersion, Client

from loadvane.notify.acknowledger import Acknowledger
from loadvane.notify.publisher import Publisher
from loadvane.notify.senders import build_senders, deliver_pending
from loadvane.notify.topics import topic
from loadvane.store.problems import recent_problems
from tests.servers import Mosquitto, wait_for
from tests.timeline import Timeline, high, office


@contextmanager
def running(part):
    stop = Event()
    thread = Thread(target=part.run, args=(stop,))
    thread.start()
    try:
        yield part
    finally:
        stop.set()
        thread.join()


@contextmanager
def listener(broker):
    """Its `heard` gives the payloads so far on a topic."""
    client, messages, subscribed = Client(CallbackAPIVersion.VERSION2), [], Event()
    client.on_message = lambda _client, _data, message: messages.append(message)
    client.on_subscribe = lambda *_: subscribed.set()
    client.heard = lambda name: [m.payload.decode() for m in messages if m.topic == f"loadvane/{name}"]
    client.connect("127.0.0.1", broker.port)
    client.subscribe("loadvane/#", 1)
    client.loop_start()
    try:
        wait_for(subscribed.is_set)
        yield client
    finally:
        client.disconnect()
        client.loop_stop()


def events(client, site="hq"):
    return [json.loads(payload)["event"] for payload in client.heard(f"{site}/alarms")]


def test_every_transition_is_published_once_in_order_across_a_restart(db, tmp_path, mosquitto):
    settings = office(tmp_path, mqtt={"url": mosquitto.url})
    main = Timeline(db, settings)
    with listener(mosquitto) as client:
        with running(Publisher(settings)) as publisher:
            main.step(9, high(5))
            main.step(10, high(5))
            wait_for(lambda: publisher.health().figures["alarm_events_published"])
        main.act(10.5, "acknowledge")
        main.step(11)
        with running(Publisher(settings)):
            wait_for(lambda: "cleared" in events(client))
        assert events(client) == ["raised", "acknowledged", "cleared"]
        wait_for(lambda: client.heard("status") == ["online", "offline"] * 2)
        assert json.loads(client.heard("hq/alarms")[0]).keys() >= {"id", "site", "meter", "kind", "message"}


def test_alarms_wait_for_the_broker_and_retained_topics_outlive_its_restart(db, tmp_path, mosquitto):
    settings = office(tmp_path, mqtt={"url": mosquitto.url})
    with running(Publisher(settings)) as publisher:
        for value in range(100):
            publisher.retain(["hq", "a/b+#", "state"], {"value": value})
        wait_for(lambda: publisher.health().problem is None)
        mosquitto.stop()
        wait_for(lambda: publisher.health().problem)
        Timeline(db, settings).step(9, high())
        assert publisher.health().figures["alarm_events_published"] == 0
        mosquitto.start()
        wait_for(lambda: publisher.health().figures["alarm_events_published"] == 1)
        with listener(mosquitto) as client:
            assert wait_for(lambda: client.heard("hq/a%2Fb%2B%23/state")) == ['{"value":99}']


def test_a_broken_connection_leaves_the_will(tmp_path, mosquitto):
    with (
        listener(mosquitto) as client,
        running(Publisher(office(tmp_path, mqtt={"url": mosquitto.url}))) as publisher,
    ):
        wait_for(lambda: client.heard("status"))
        publisher._client.socket().shutdown(socket.SHUT_RDWR)
        wait_for(lambda: client.heard("status") == ["online", "offline", "online"])


def test_a_refused_alarm_is_reported_and_kept_and_holds_up_no_other_site(db, tmp_path):
    rules = tmp_path / "rules"
    rules.write_text("topic read loadvane/#\ntopic write loadvane/mill/#\n")
    with Mosquitto(tmp_path / "broker", f"allow_anonymous true\nacl_file {rules}") as broker:
        settings = office(tmp_path, sites=("hq", "mill"), mqtt={"url": broker.url})
        for site in settings.sites:
            Timeline(db, settings, site).step(9, high())
        with listener(broker) as client:
            assert deliver_pending(settings) == [
                "The broker refuses alarms on loadvane/hq/alarms: Not authorized."
            ]
            assert wait_for(lambda: events(client, "mill")) == ["raised"]
        broker.stop()
        rules.write_text("topic loadvane/#\n")
        with listener(broker.start()) as client:
            assert deliver_pending(settings) == []
            assert wait_for(lambda: events(client)) == ["raised"]
            assert events(client, "mill") + client.heard("status") == []


def test_acknowledging_is_opt_in(tmp_path):
    _, parts = build_senders(office(tmp_path), submit=None)
    assert [part.name for part in parts] == ["publisher"]


def test_only_a_live_command_for_its_own_site_acknowledges(db, tmp_path, mosquitto):
    settings = office(tmp_path, sites=("hq", "mill"), mqtt={"url": mosquitto.url})
    main, actions = Timeline(db, settings), []
    main.step(9, high())
    with listener(mosquitto) as client:
        client.publish("loadvane/hq/alarms/ack", main.alarm.id, qos=1, retain=True).wait_for_publish()
        with running(Acknowledger(settings, actions.append)) as acknowledger:
            wait_for(lambda: acknowledger.health().problem is None)
            client.publish("loadvane/mill/alarms/ack", main.alarm.id, qos=1)
            for payload in (
                b"\xff\xfe",
                '{"id":',
                "zzz",
                json.dumps({"id": main.alarm.id[:4], "who": "desk"}),
            ):
                client.publish("loadvane/hq/alarms/ack", payload, qos=1)
            wait_for(lambda: actions)
    assert [(action.alarms, action.who) for action in actions] == [((main.alarm.id,), "desk (MQTT)")]
    assert sum(problem.times for problem in recent_problems(db)) == 4


@given(st.text(), st.text())
def test_different_names_get_different_single_levels(one, other):
    level = topic("p", one).removeprefix("p/")
    assert level.isprintable()
    assert not set(level) & set("/+#")
    assert (topic("p", one) == topic("p", other)) == (one == other)
