from functools import partial

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from loadvane import clock
from loadvane.pipeline.requests import submit
from loadvane.web.alarms import alarm_routes
from tests.timeline import Timeline, high, office

ACTIONS = "/api/v1/alarms/actions"


@pytest.fixture
def main(db, tmp_path):
    main = Timeline(db, office(tmp_path))
    main.step(3, high(onset=2))
    main.step(9, high())
    return main.hand_over()


@pytest.fixture
def api(tmp_path):
    settings, app = office(tmp_path), FastAPI()
    app.include_router(alarm_routes(settings, partial(submit, settings)))
    return TestClient(app)


def test_the_list_has_the_open_alarms_first(api, main):
    assert [alarm["state"] for alarm in api.get("/api/v1/alarms").json()] == ["open", "cleared"]
    assert [alarm["id"] for alarm in api.get("/api/v1/alarms?current=true").json()] == [main.alarm.id]
    assert api.get("/api/v1/alarms?kind=leak").json() == []
    assert [api.get(f"/api/v1/{path}").status_code for path in ("alarms?site=mill", "alarms/zz")] == [
        404,
        404,
    ]


def test_an_action_shows_in_the_history(api, main):
    wish = {"verb": "acknowledge", "alarms": [main.alarm.id], "who": "desk", "comment": "rang them"}
    assert api.post(ACTIONS, json=wish).json() == {"outcome": f"Acknowledged {main.alarm.id}."}
    assert api.post(ACTIONS, json=wish).status_code == 409
    entry = api.get(f"/api/v1/alarms/{main.alarm.id}").json()["history"][-1]
    assert (entry["event"], entry["who"], entry["comment"]) == ("acknowledged", "desk", "rang them")


def test_maintenance_is_listed(api, main):
    until = clock.iso(clock.now() + clock.HOUR)
    api.post(
        ACTIONS, json={"verb": "maintenance", "site": "hq", "who": "desk", "until": until}
    ).raise_for_status()
    assert [(pause["reason"], pause["until"]) for pause in api.get("/api/v1/pauses").json()] == [
        ("maintenance", until)
    ]
    assert main.alarm.status == "maintenance"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b'{"verb": "accept", "who": "x"}', 422),
        (b'{"verb": "accept", "who": "x", "site": "hq"}', 422),
        (b'{"verb": "out_of_service", "who": "x", "site": "hq", "metre": "gas"}', 422),
        (b'{"verb": "out_of_service", "who": "x", "site": "hq", "meter": ""}', 409),
        (b'{"verb": "out_of_service", "who": "\\ud800", "site": "hq"}', 422),
        (b'{"verb": "maintenance", "who": "x", "site": "hq", "until": "2099-01-01T00:00:00"}', 422),
        (b'{"verb": "maintenance", "who": "x", "site": "hq", "until": "0001-01-01T00:00:00+14:00"}', 409),
        (b'{"who": "\xff"}', 422),
    ],
)
def test_a_wrong_request_changes_nothing(api, main, body, status):
    assert api.post(ACTIONS, content=body, headers={"Content-Type": "application/json"}).status_code == status
    assert main.alarm.status == "unacknowledged"


def test_a_body_that_a_form_could_send_is_refused(api, main):
    body = '{"verb": "out_of_service", "who": "x", "site": "hq"}'
    assert api.post(ACTIONS, content=body, headers={"Content-Type": "text/plain"}).status_code == 415
