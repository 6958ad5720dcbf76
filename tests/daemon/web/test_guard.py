import pytest
from fastapi.testclient import TestClient

from loadvane import clock
from loadvane.config.loading import parse_settings
from loadvane.errors import SettingsError
from loadvane.web.app import build_app

TOKEN = "a-long-enough-secret"
SESSION = "/api/v1/session"


def client(tmp_path, **http):
    site = {"timezone": "UTC", "points": {"main": {"kind": "power"}}}
    settings = parse_settings({"state_dir": tmp_path, "http": http, "sites": {"hq": site}}, "the test")
    return TestClient(build_app(settings, [], lambda: True, str), base_url="http://127.0.0.1:8321")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:8321", "Origin": "http://localhost:8321"}, 200),
        ({"Host": "[::1]:8321"}, 200),
        ({"Host": "rebound.example:8321"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Length": "2000000"}, 413),
    ],
)
def test_without_a_token_only_this_machines_programs_are_served(tmp_path, headers, status):
    assert client(tmp_path).get("/api/v1/alarms", headers=headers).status_code == status


def test_with_a_token_strangers_learn_only_whether_it_is_healthy(tmp_path):
    web = client(tmp_path, listen="0.0.0.0:8321", token=TOKEN)

    assert web.get("/api/v1/alarms").status_code == 401
    assert web.get("/api/v1/alarms", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert web.get("/api/v1/alarms", headers={"Authorization": f"Bearer {TOKEN}"}).json() == []
    assert (web.get("/healthz").status_code, web.get("/healthz").text) == (200, "")


def test_without_a_token_nothing_is_served_through_a_proxy(tmp_path):
    assert client(tmp_path).get("/", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 403


@pytest.mark.parametrize(
    ("http", "complaint"),
    [
        ({"listen": "0.0.0.0:8321"}, "set a token"),
        ({"public_url": "https://energy.example"}, "set a token"),
        ({"token": "short"}, "at least 16"),
    ],
)
def test_it_does_not_start_open_to_others(tmp_path, http, complaint):
    with pytest.raises(SettingsError, match=complaint):
        client(tmp_path, **http)


def test_a_session_is_not_the_token_and_ends(tmp_path, monkeypatch):
    web = client(tmp_path, token=TOKEN)
    assert web.post(SESSION, json={"token": "wrong"}).status_code == 401
    assert TOKEN not in web.post(SESSION, json={"tokn": TOKEN}).text

    cookie = web.post(SESSION, json={"token": TOKEN}).headers["set-cookie"]
    assert ("HttpOnly" in cookie, "SameSite=strict" in cookie, TOKEN in cookie) == (True, True, False)
    assert web.get("/api/v1/alarms").status_code == 200
    web.delete(SESSION)
    assert web.get("/api/v1/alarms", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401

    web.post(SESSION, json={"token": TOKEN})
    later = clock.now() + 31 * clock.DAY
    monkeypatch.setattr(clock, "now", lambda: later)
    assert web.get("/api/v1/alarms").status_code == 401


def test_wrong_tokens_hold_up_their_sender_for_a_minute(tmp_path, monkeypatch):
    web, now = client(tmp_path, token=TOKEN), clock.now()
    monkeypatch.setattr(clock, "now", lambda: now)
    for _ in range(5):
        web.post(SESSION, json={"token": "wrong"})
        web.get("/healthz", headers={"Authorization": "Bearer wrong"})

    assert web.post(SESSION, json={"token": TOKEN}).status_code == 429
    other = TestClient(web.app, client=("192.0.2.1", 50000))
    assert other.post(SESSION, json={"token": TOKEN}).status_code == 200
    now += clock.MINUTE
    assert web.post(SESSION, json={"token": TOKEN}).status_code == 200


def test_behind_a_proxy_only_the_public_addresss_pages_may_act(tmp_path):
    web = client(tmp_path, token=TOKEN, public_url="https://Energy.example:443/loadvane/")

    def sign_in(origin):
        return web.post(SESSION, json={"token": TOKEN}, headers={"Origin": origin})

    assert "Secure" in sign_in("https://energy.example").headers["set-cookie"]
    assert sign_in("https://other.energy.example").status_code == 403
