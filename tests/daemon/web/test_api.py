import numpy as np
import pytest

from loadvane import clock
from loadvane.alarms.alarm import State, alarm_record
from loadvane.clock import DAY, HOUR, MINUTE, iso
from loadvane.health import Health
from loadvane.store.points import point_id
from loadvane.store.problems import Problem, report_problems
from loadvane.store.readings import add_readings
from loadvane.web.records import AlarmRecord
from loadvane_models.detect.conditions import Kind
from tests.daemon.pipeline.site_rig import Rig, day, office
from tests.daemon.web.building import NOON, POWER, add_alarm, add_meter, client_of, settings_of

PAGES = ("/", "/alarms", "/alarms?past=yes", "/models", "/health", "/meter?site=hq&name=main")


@pytest.fixture(autouse=True)
def _at_noon(monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: NOON)


@pytest.fixture
def web(tmp_path):
    return client_of(settings_of(tmp_path, {"hq": {"main": POWER}}))


def meters(web, **query):
    sites = web.get("/api/v1/overview", params=query).json()["sites"]
    return [meter for site in sites for meter in site["meters"]]


def test_sites_and_meters_come_worst_first_and_a_page_at_a_time(db, tmp_path):
    order = ["alarm", "silent", "fault", "lasting", "late", "held", "waiting", "learning", "normal"]
    web = client_of(
        settings_of(tmp_path, {"annex": {"main": POWER}, "hq": dict.fromkeys(sorted(order), POWER)})
    )
    add_meter(db, "annex", "main")
    for name in ("alarm", "silent", "fault", "lasting", "held", "normal"):
        add_meter(db, "hq", name)
    add_meter(db, "hq", "late", end=NOON - 4 * DAY)
    add_meter(db, "hq", "learning", normal=None, stage="learning")
    add_alarm(db, "hq", "alarm")
    add_alarm(db, "hq", "silent", kind=Kind.SILENT)
    add_alarm(db, "hq", "fault", kind=Kind.STUCK)
    add_alarm(db, "hq", "lasting", state=State.LASTING, cleared=NOON)
    add_alarm(db, "hq", "held", shelved_until=NOON + HOUR)
    add_alarm(db, "hq", "normal", state=State.CLEARED, cleared=NOON, ended=NOON)

    assert [(meter["meter"], meter["status"]) for meter in meters(web)] == [
        *zip(order, order, strict=True),
        ("main", "normal"),
    ]
    assert [meter["meter"] for meter in meters(web, offset=8, limit=1)] == ["normal"]
    page = web.get("/").text
    assert ("3 alarms need attention" in page, page.count("Not acknowledged")) == (True, 3)
    assert page.count("the same as its new level") == 1
    assert "All is normal" in web.get("/?site=annex").text


def test_fresh_readings_that_wait_to_be_judged_are_not_called_missing(db, web):
    add_meter(db, "hq", "main", end=NOON - 4 * DAY)
    add_readings(db, [(point_id(db, "hq", "main"), NOON - HOUR, 100.0, None, 0)])
    assert meters(web)[0]["status"] == "behind"
    assert "New readings of 1 meter are not judged yet" in web.get("/").text


def test_nothing_is_called_normal_behind_a_dead_gateway_or_broker(db, tmp_path):
    settings = settings_of(tmp_path, {"hq": {"main": POWER | {"topic": "a"}, "billed": POWER}})
    add_meter(db, "hq", "main")
    add_meter(db, "hq", "billed")
    page = client_of(settings, is_subscribed=False).get("/").text
    assert ("All is normal" in page, "No readings are coming in" in page) == (False, True)

    alarm, web = add_alarm(db, "hq", "", kind=Kind.GATEWAY), client_of(settings)
    assert [(meter["meter"], meter["status"]) for meter in meters(web)] == [
        ("main", "silent"),
        ("billed", "normal"),
    ]
    assert "Check its power and its network" in web.get(f"/alarms/{alarm.id}").text


def test_a_fault_of_loadvanes_own_is_not_blamed_on_a_meter(db, web):
    add_meter(db, "hq", "main")
    alarm = add_alarm(db, "hq", "", kind=Kind.HEALTH)
    assert meters(web)[0]["status"] == "normal"
    assert "loadvane itself needs attention" in web.get("/").text
    assert "not the building" in web.get(f"/alarms/{alarm.id}").text


def test_today_starts_at_the_sites_midnight_and_amounts_are_shown_as_rates(db, tmp_path):
    settings = settings_of(
        tmp_path, {"hq": {"main": {"kind": "energy", "unit": "kWh"}}}, "Asia/Kolkata", "15min"
    )
    add_meter(db, "hq", "main", values=[30.0] * 200, normal=20.0, step=15 * MINUTE)

    (meter,) = meters(client_of(settings))
    assert (meter["reading"], meter["expected"], meter["unit"]) == (120, 80, "kW")
    assert meter["day"] == {"date": "2026-03-10", "used": 70 * 30, "normal": 70 * 20, "unit": "kWh"}


def test_the_months_waste_is_the_excess_of_real_alarms_within_it(db, web):
    first = NOON - 9 * DAY - 12 * HOUR
    add_meter(db, "hq", "main")
    add_alarm(db, "hq", "main", amount=100)
    add_alarm(db, "hq", "main", first - 3 * DAY, 80, state=State.CLEARED, ended=first + DAY)
    add_alarm(db, "hq", "main", first - 3 * DAY, 1000, state=State.CLEARED, ended=first)
    add_alarm(db, "hq", "main", amount=1000, state=State.DISMISSED, ended=NOON)
    add_alarm(db, "hq", "main", amount=1000, kind=Kind.LIMIT)
    add_alarm(db, "hq", "main", amount=-1000)

    wasted = web.get("/api/v1/overview").json()["wasted_this_month"]
    assert wasted == {"costs": {"£": 30}, "amounts": {"kWh": 120}}


def test_a_long_range_comes_in_local_days_and_keeps_its_peaks(db, tmp_path):
    web = client_of(settings_of(tmp_path, {"hq": {"main": POWER}}, "Europe/London"))
    values = np.full(200 * 24, 10.0)
    values[-30], values[-500] = 40, 1e36
    add_meter(db, "hq", "main", values=values)

    def series(days):
        query = {"site": "hq", "point": "main", "start": iso(NOON - days * DAY)}
        return web.get("/api/v1/series", params=query).json()

    short, long = series(2), series(199)
    assert (short["in_days"], short["columns"]["reading"][-30], len(short["outlook"])) == (False, 40, 24)
    assert [long["columns"][name][-2] for name in ("lowest", "reading", "highest")] == [10, 11.25, 40]
    assert long["columns"]["steps"][long["times"].index("2025-10-25T23:00:00Z")] == 25
    assert len(series(20_000)["times"]) <= 750
    assert "1e+36 kW" in web.get("/meter?site=hq&name=main&first=2025-09-01").text


def test_health_has_the_parts_the_last_readings_and_the_rejections(db, tmp_path):
    class Influx:
        name = "influxdb"

        def health(self):
            return Health("It is away.", {"ranges_waiting": 1})

    points = dict.fromkeys(("main", "new", "quiet"), POWER)
    web = client_of(settings_of(tmp_path, {"hq": points}, influxdb={"database": "x"}), [Influx()])
    main = point_id(db, "hq", "main")
    add_readings(db, [(main, NOON - MINUTE, 7.5, None, 0), (main, NOON, None, None, 0)], NOON)
    add_alarm(db, "hq", "quiet", kind=Kind.SILENT)
    report_problems(db, [Problem("bas/main", "not a number", 3, NOON, "offline")])

    health = web.get("/api/v1/health").json()
    assert [(point["point"], point["status"], point["value"]) for point in health["points"]] == [
        ("quiet", "silent", None),
        ("new", "waiting", None),
        ("main", "read", 7.5),
    ]
    assert (health["daemon"]["status"], health["ranges_waiting"]) == ("degraded", 1)
    page = web.get("/health").text
    assert all(words in page for words in ("It is away.", "Not a number", "3 times", "7.5 kW"))


def test_the_pipeline_keeps_the_overview_and_the_models_up_to_date(db, tmp_path, monkeypatch):
    rig = Rig(db, tmp_path)
    web, table = client_of(rig.settings), office(24)
    for days, stage in ((0, ["waiting"]), (1, ["learning"]), (24, ["profile", "trained"])):
        monkeypatch.setattr(clock, "now", lambda days=days: clock.millis(day(days)))
        rig.run(table[: day(days)] if days else None)
        assert meters(web)[0]["stage"] in stage
        assert [web.get(page).status_code for page in PAGES] == [200] * len(PAGES)

    assert meters(web)[0]["time"] == "2025-06-25T23:00:00Z"
    (card,) = web.get("/api/v1/models?site=hq").json()
    assert (card["models"][0]["name"], card["trainings"][-1]["reason"]) == ("blend", "first model")
    assert "than the baseline" in web.get("/models").text


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/?site=mill", 404),
        ("/?offset=-1", 422),
        ("/alarms/nothing", 404),
        ("/assets/app.py", 404),
        ("/meter?site=hq&name=gas", 404),
        ("/meter?site=hq&name=main&first=yesterday", 422),
        ("/meter?site=hq&name=main&last=9999-12-31", 422),
        ("/meter?site=hq&name=main&first=2199-12-31&last=1971-01-01", 200),
        ("/meter?site=hq&name=main&first=2030-01-01&last=2030-01-01", 200),
        ("/api/v1/series?site=hq&point=main&start=2030-01-01T00:00:00Z", 422),
        ("/api/v1/series?site=hq&point=main&start=0001-01-01T00:00:00Z", 422),
        ("/api/v1/series?site=hq&point=main&start=2026-01-01T00:00:00", 422),
        ("/api/v1/series?site=hq&point=main&start=2026-03-09T00:20:00Z&end=2026-03-09T00:21:00Z", 200),
    ],
)
def test_an_odd_address_gets_an_answer_of_its_own_kind(db, web, path, status):
    add_meter(db, "hq", "main")
    answer = web.get(path)
    assert answer.status_code == status
    assert ("json" in answer.headers["content-type"]) == path.startswith("/api")


def test_the_description_has_the_shape_of_every_answer(db, web):
    description = web.get("/api/v1/openapi.json").json()
    for path in (path for path in description["paths"] if path.startswith("/api/")):
        for operation in description["paths"][path].values():
            schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
            assert "$ref" in schema.get("items", schema), path
    assert list(AlarmRecord.model_fields) == list(alarm_record(add_alarm(db, "hq", "main")))
