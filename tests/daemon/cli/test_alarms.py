import json

import pytest
from typer.testing import CliRunner

from loadvane.cli import app
from loadvane.config.loading import load_settings
from loadvane.errors import LoadvaneError
from loadvane_models.detect.conditions import Kind
from tests.servers import free_port
from tests.stand_in import stand_in
from tests.timeline import Timeline, high

SETTINGS = """
state_dir = "state"
[sites.hq]
timezone = "Europe/Berlin"
points.main = { kind = "power", unit = "kW" }
points.annex = { kind = "power", unit = "kW" }
"""


@pytest.fixture
def config(tmp_path):
    (path := tmp_path / "loadvane.toml").write_text(SETTINGS)
    return path


@pytest.fixture
def run(config):
    def run(*words, status=0):
        result = CliRunner().invoke(app, [*words, "--config", str(config)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.output) if "--json" in words else result.output

    return run


@pytest.fixture
def main(db, config):
    main, annex = (Timeline(db, load_settings(config), meter=meter) for meter in ("main", "annex"))
    main.step(3, high(onset=2))
    main.step(9, high())
    annex.step(10, high(kind=Kind.SETBACK), high(kind=Kind.LIMIT, key="limit"))
    annex.hand_over()
    return main.hand_over()


def test_the_list_is_the_default_and_leaves_out_what_has_ended(run, main):
    assert main.alarm.id in run("alarms")
    assert len(run("alarms", "--json")) == 3
    assert [a["state"] for a in run("alarms", "list", "--all", "--meter", "main", "--json")] == [
        "cleared",
        "open",
    ]


def test_an_action_is_recorded_with_who_and_why(run, main):
    assert (
        run("alarms", "ack", main.alarm.id[:5], "--who", "desk", "-m", "[b]rang\x1b")
        == f"Acknowledged {main.alarm.id}.\n"
    )
    run("alarms", "shelve", main.alarm.id, "--for", "2d")
    shown = run("alarms", "show", main.alarm.id, "--json")
    assert shown["status"] == "shelved"
    assert [entry["event"] for entry in shown["history"]] == ["raised", "acknowledged", "shelved"]
    assert shown["history"][1]["who"] == "desk"
    assert "[b]rang?" in run("alarms", "show", main.alarm.id)


def test_verdicts_in_bulk_pass_over_what_they_do_not_suit(run, main):
    done, passed = run("alarms", "accept", "--all").splitlines()
    assert (done, "change the limit" in passed) == ("Accepted 2 alarms.", True)
    assert [alarm["kind"] for alarm in run("alarms", "--json")] == ["limit"]
    run("alarms", "dismiss", main.alarms[0].id)
    assert [alarm.state for alarm in main.alarms] == ["dismissed", "accepted"]


def test_a_stuck_meter_is_accepted_only_on_purpose(run, main):
    main.step(10, high(), high(kind=Kind.STUCK, key="stuck"))
    main.hand_over()
    assert "is a fault of the meter" in run("alarms", "accept", "--all", "--meter", "main")
    assert run("alarms", "accept", "--all", "--kind", "stuck").startswith("Accepted")


def test_one_wrong_id_changes_nothing(run, main):
    with pytest.raises(LoadvaneError, match="is already cleared"):
        run("alarms", "accept", main.alarm.id, main.alarms[0].id)
    assert main.alarm.state == "open"


def test_a_meter_out_of_service_is_listed_until_it_is_back(run, main):
    run("alarms", "out-of-service", "main", "-m", "new meter on order")
    assert "new meter on order" in run("alarms")
    assert main.alarm.status == "out_of_service"
    run("alarms", "in-service", "main")
    assert "new meter on order" not in run("alarms")
    assert main.alarm.status == "unacknowledged"


def test_one_meter_cannot_leave_its_sites_maintenance(run, main):
    run("alarms", "maintenance", "--whole-site", "--for", "2h")
    with pytest.raises(LoadvaneError, match="whole site"):
        run("alarms", "in-service", "main")
    assert main.alarm.status == "maintenance"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("ack", "either the alarms' ids, or --all"),
        ("ack zz", "No alarm's id starts with"),
        ("shelve --all", "Say when it ends"),
        ("shelve --all --for 1000d", "at most 90 days"),
        ("shelve --all --for soon", "--for should be a length of time"),
        ("accept --all --meter mian", "no meter 'mian'"),
        ("list --kind hot", "should be one of"),
        ("out-of-service", "either a meter or --whole-site"),
    ],
)
def test_a_mistake_is_named(run, words, complaint):
    with pytest.raises(LoadvaneError, match=complaint):
        run("alarms", *words.split())


def test_notify_test_proves_each_route(run, config):
    with stand_in(lambda _: (200, {})) as server:
        urls = {"dead": f"http://127.0.0.1:{free_port()}/s3cret", "well": server.url}
        routes = (f'[notify.routes.{name}]\nvia = "webhook"\nurl = "{url}"\n' for name, url in urls.items())
        config.write_text(SETTINGS + "".join(routes))
        output = run("notify", "test", status=1)
        assert run("notify", "test", "well") == "well: delivered\n"
    assert output.startswith("dead: FAILED: cannot reach")
    assert "s3cret" not in output
    assert [json.loads(request.lines[0])["type"] for request in server.requests] == ["test", "test"]
