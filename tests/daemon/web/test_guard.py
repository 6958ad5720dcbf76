import pytest
from fastapi.testclient import TestClient

from loadvane.config.loading import parse_settings
from loadvane.web.app import build_app

TOKEN = "a-long-enough-secret"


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
