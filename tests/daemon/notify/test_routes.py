"""What people are told, on simulated time, as a webhook sees it."""

import json
from threading import Event, Thread

import pytest

from loadvane.errors import SettingsError
from loadvane.notify.channels import DeliveryError
from loadvane.notify.senders import RouteSender, build_senders, courier_for
from loadvane_models.detect.conditions import Kind
from tests.servers import free_port, wait_for
from tests.stand_in import stand_in
from tests.timeline import Timeline, at, high, office


class Inbox:
    def __init__(self, db, tmp_path):
        self.db, self.tmp_path, self.status = db, tmp_path, 200

    def route(self, sites=("hq",), **route):
        route = {"via": "webhook", "url": self.server.url, "digest": False} | route
        self.settings = office(self.tmp_path, sites=sites, notify={"routes": {"people": route}})
        self.by(0)
        return Timeline(self.db, self.settings)

    def by(self, hour):
        """The news that arrives then. Each round is a fresh process's."""
        count = len(self.server.requests)
        courier_for(self.settings, "people").deliver(self.db, at(hour))
        return [alarm.get("event") for notice in self.notices[count:] for alarm in notice["alarms"]]

    @property
    def notices(self):
        return [json.loads(request.lines[0]) for request in self.server.requests]


@pytest.fixture
def inbox(db, tmp_path):
    inbox = Inbox(db, tmp_path)
    with stand_in(lambda _: (inbox.status, {})) as inbox.server:
        yield inbox


def test_an_acknowledged_alarm_is_not_repeated_and_its_return_is_a_new_one(inbox):
    main = inbox.route(remind_every="30min")
    main.step(9, high())
    assert inbox.by(9.05) == ["raised"]
    main.act(9 + 1 / 6, "acknowledge")
    for hour in (10, 11):
        main.step(hour, high(65))
        assert inbox.by(hour + 0.1) == []
    main.step(12)
    assert inbox.by(12.1) + inbox.by(13) == ["cleared"]
    main.step(18, high(onset=17))
    assert inbox.by(18.1) == ["raised"]
    first, _, again = (notice["alarms"][0] for notice in inbox.notices)
    assert (again["status"], again["id"] != first["id"]) == ("unacknowledged", True)


def test_an_alarm_open_across_a_restart_clears_once_and_is_not_opened_again(inbox):
    main = inbox.route()
    main.step(9, high())
    assert inbox.by(9.1) == ["raised"]
    build_senders(inbox.settings, submit=None)
    assert inbox.by(10) == []
    main.step(11)
    assert inbox.by(11.1) + inbox.by(11.2) == ["cleared"]
    assert len({notice["alarms"][0]["id"] for notice in inbox.notices}) == 1


def test_reminders_come_until_it_is_shelved_and_resume_afterwards(inbox):
    main = inbox.route()
    main.step(9, high())
    assert [inbox.by(hour) for hour in (9.1, 33, 33.1, 34)] == [["raised"], [], ["reminder"], []]
    main.act(35, "shelve", until=70)
    assert inbox.by(60) == []
    main.tick(70)
    assert inbox.by(70.1) == ["reminder"]


def test_an_accepted_change_is_not_announced_as_mended(inbox):
    main = inbox.route()
    main.step(9, high())
    inbox.by(9.1)
    main.act(10, "accept")
    inbox.by(10.1)
    assert inbox.notices[-1]["title"].endswith("(accepted as normal)")
    assert "as the new normal. The alarm was closed on Mon 2 Mar 10:00." in inbox.notices[-1]["text"]


def test_a_higher_severity_gets_through_an_acknowledgement(inbox):
    main = inbox.route()
    main.step(9, high())
    inbox.by(9.1)
    main.act(9.2, "acknowledge")
    main.step(10, high(90))
    assert inbox.by(10.1) == ["updated"]


def test_small_excesses_and_mildly_low_use_wait_for_the_digest(inbox):
    main = inbox.route(digest=True, digest_day="wed")
    main.step(9, high(8))
    main.step(10, high(-30, onset=9))
    main.act(11, "out_of_service", meter="gas")
    assert inbox.by(11) + inbox.by(55.9) == []
    inbox.by(56)
    inbox.by(57)
    (digest,) = inbox.notices
    assert digest["title"] == "Weekly digest: 2 alarms, 1 open"
    assert "30 kW (30 %) below normal" in digest["text"]
    assert "hq/gas: out of service from Mon 2 Mar 11:00 (caretaker: on it)" in digest["text"]
    assert len(inbox.by(56 + 7 * 24)) == 1


def test_a_small_excess_that_grows_is_announced_as_new(inbox):
    main = inbox.route()
    main.step(9, high(8))
    main.step(10, high(30))
    assert inbox.by(10.1) == ["raised"]


def test_simultaneous_alarms_across_sites_make_one_notice(inbox, db):
    sites = [f"school{n}" for n in range(20)]
    inbox.route(sites=["hq", *sites])
    for place, site in enumerate(sites):
        Timeline(db, inbox.settings, site).step(9 + place / 1000, high())
    assert inbox.by(9.02) == []
    assert inbox.by(9.04) == ["raised"] * 20
    (notice,) = inbox.notices
    assert notice["title"] == "20 sites: 20 alarms (20 new)"
    assert "and 5 more" in notice["text"]


def test_what_came_and_went_in_a_backlog_is_one_summary(inbox):
    main = inbox.route()
    for day in range(5):
        main.replayed = 200 + day / 50
        main.step(24 * day + 9, high(onset=24 * day + 8))
        assert inbox.by(main.replayed) == []
        main.step(24 * day + 12)
    main.step(190, high(onset=189))
    assert sorted(inbox.by(200.2)) == ["passed"] * 5 + ["raised"]
    assert len(inbox.notices) == 1


def test_quiet_hours_hold_back_all_but_the_critical(inbox):
    main = inbox.route(quiet={"start": "22:00", "end": "07:00"})
    main.step(23, high(), high(90, key="large"))
    assert inbox.by(23.1) + inbox.by(30.9) == ["raised"]
    assert inbox.by(31) == ["raised"]
    assert [notice["severity"] for notice in inbox.notices] == ["critical", "major"]


@pytest.mark.parametrize(
    ("route", "kinds"),
    [({"meters": ["gas"]}, []), ({"kinds": ["stuck"]}, ["stuck"]), ({"severity": "critical"}, ["sudden"])],
)
def test_a_route_takes_only_what_it_asks_for(inbox, route, kinds):
    inbox.route(**route).step(9, high(90, kind=Kind.SUDDEN), high(kind=Kind.STUCK, key="stuck"))
    inbox.by(9.1)
    assert [alarm["kind"] for notice in inbox.notices for alarm in notice["alarms"]] == kinds


def test_a_new_route_hears_what_is_open_and_no_history(inbox, db, tmp_path):
    main = Timeline(db, office(tmp_path))
    for hour in range(-100, -10, 2):
        main.step(hour, high(onset=hour - 1))
    inbox.route()
    assert inbox.by(0.1) == ["raised"]


def test_a_refused_notice_is_repeated_unchanged_and_later_news_follows(inbox):
    main = inbox.route(token="s3cret")
    main.step(9, high())
    inbox.status = 503
    with pytest.raises(DeliveryError, match="503 Service Unavailable"):
        inbox.by(9.1)
    main.step(10)
    inbox.status = 200
    assert inbox.by(11) + inbox.by(11.01) == ["raised", "cleared"]
    assert inbox.notices[0] == inbox.notices[1]
    assert inbox.server.requests[0].headers["Authorization"] == "Bearer s3cret"


def test_an_unusable_proxy_is_a_failed_delivery_and_no_crash(inbox, monkeypatch):
    inbox.route().step(9, high())
    monkeypatch.setenv("http_proxy", "gopher://127.0.0.1")
    with pytest.raises(DeliveryError, match="proxy"):
        inbox.by(9.1)


def test_apprise_delivers_the_sentence_and_reports_a_failure(inbox):
    main = inbox.route(via="apprise", url=inbox.server.url.replace("http", "json"))
    main.step(9, high())
    courier, inbox.status = courier_for(inbox.settings, "people"), 500
    with pytest.raises(DeliveryError):
        courier.deliver(main.db, at(9.1))
    inbox.status = 200
    assert courier.deliver(main.db, at(9.2))
    assert inbox.notices[-1]["title"] == "hq: Main electricity: above normal"
    assert main.alarm.message in inbox.notices[-1]["message"]


@pytest.mark.parametrize(
    ("via", "url"),
    [("webhook", "ftp://s3cret@127.0.0.1"), ("webhook", "http://127.0.0.1:s3cret"), ("apprise", "s3cret://x"),
     ("apprise", "json://127.0.0.1/s3cret json://127.0.0.1/b")],
)  # fmt: skip
def test_a_url_that_cannot_work_is_refused_at_the_start_and_never_quoted(tmp_path, via, url):
    settings = office(tmp_path, notify={"routes": {"people": {"via": via, "url": url}}})
    with pytest.raises(SettingsError, match=r"notify\.routes\.people") as refusal:
        build_senders(settings, submit=None)
    assert "s3cret" not in str(refusal.value)


def test_a_hung_receiver_and_a_dead_one_delay_no_other(inbox, db, tmp_path, capsys):
    stop = Event()
    with stand_in(lambda _: (stop.wait(), (200, {}))[1]) as hung:
        urls = {"hung": hung.url, "dead": f"http://127.0.0.1:{free_port()}/s3cret", "well": inbox.server.url}
        routes = {name: {"via": "webhook", "url": url, "gather": "0.01s"} for name, url in urls.items()}
        settings = office(tmp_path, notify={"routes": routes})
        Timeline(db, settings).step(9, high())
        senders = {name: RouteSender(settings, name) for name in urls}
        threads = [Thread(target=sender.run, args=(stop,)) for sender in senders.values()]
        try:
            for thread in threads:
                thread.start()
            wait_for(lambda: hung.requests and inbox.notices and senders["dead"].health().problem)
            assert senders["hung"].health().figures == {"notices_sent": 0, "notices_failed": 0}
        finally:
            stop.set()
            for thread in threads:
                thread.join()
    assert "s3cret" not in "".join(capsys.readouterr()) + senders["dead"].health().problem
