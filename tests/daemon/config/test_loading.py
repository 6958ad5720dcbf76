from pathlib import Path

import pytest

from loadvane.config.loading import load_settings
from loadvane.errors import SettingsError
from tests.running import loadvane

GOOD = """
state_dir = "state"
[sites.hq]
timezone = "Europe/London"
country = "GB"
[sites.hq.points.main]
topic = "bas/hq/main"
kind = "power"
unit = "kW"
"""


def load(tmp_path, text):
    (tmp_path / "loadvane.toml").write_text(text, encoding="utf-8")
    return load_settings(tmp_path / "loadvane.toml")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("topic", "tpoic", 'sites.hq.points.main.tpoic: unknown key. Did you mean "topic"?'),
        ("state_dir", "colour", "colour: unknown key. The keys here are: state_dir, mqtt,"),
        ('"power"', '"watts"', "sites.hq.points.main.kind = 'watts': should be 'power', 'counter',"),
        (
            "Europe/London",
            "Europe/Londn",
            "timezone = 'Europe/Londn': should be a time zone, such as \"Europe/London\"",
        ),
        ('timezone = "Europe/London"', "", "sites.hq.timezone: missing. Such as Europe/London."),
        ('"GB"', '"Britain"', 'country "Britain" should be an ISO code'),
        ('"GB"', '"GB"\nregion = "Kent"', "should be one of: ENG, NIR, SCT, WLS"),
        ('"GB"', '"GB"\nstep = "20min"', 'sites.hq.step = \'20min\': should be "1h", "30min" or "15min"'),
        ('"GB"', '"GB"\nperiods = ["term"]', "add a [periods.term] table"),
        ('"GB"', '"GB"\nmodels.ga_tcn.dilations = [500]', "sites.hq.models: this kernel and these dilations"),
        ('"kW"', '"kW"\npart_of = "mains"', 'part_of names "mains", but the site\'s meters are: main'),
        ('"kW"', '"kW"\npart_of = "main"', "part_of goes round in a circle"),
        ('"state"', '"state"\nhttp.listen = "0.0.0.0:80"', "so set a token too"),
        ('"state"', '"state"\nmqtt = "localhost"', "mqtt: should be a table"),
        ('"kW"', "kW", "line 9"),
    ],
)
def test_a_wrong_setting_is_named_with_what_would_be_right(tmp_path, right, wrong, message):
    with pytest.raises(SettingsError) as error:
        load(tmp_path, GOOD.replace(right, wrong))

    assert message in str(error.value)


def test_a_wrong_secret_is_not_quoted(tmp_path):
    with pytest.raises(SettingsError) as error:
        load(
            tmp_path,
            'http.token = "hunter2"\nmqtt.url = "ftp://me:hunter2@host"\nmqtt.pasword = "hunter2"' + GOOD,
        )

    assert "hunter2" not in str(error.value)


def test_the_command_exits_with_the_message_and_no_traceback(tmp_path):
    done = loadvane("run", "--config", tmp_path / "absent.toml", check=False)

    assert done.returncode == 1
    assert (
        done.stderr == f"Cannot read the settings file {tmp_path}/absent.toml: No such file or directory.\n"
    )


def test_status_with_wrong_settings_says_that_a_daemon_keeps_its_old_ones(tmp_path):
    (tmp_path / "loadvane.toml").write_text(GOOD.replace("power", "powr"))

    said = loadvane("status", "--config", tmp_path / "loadvane.toml", check=False).stderr

    assert "kind = 'powr'" in said
    assert "keeps the settings that it last took" in said


def test_paths_start_from_the_settings_file(tmp_path):
    assert load(tmp_path, GOOD).state_dir == tmp_path / "state"


def test_steps_start_on_the_local_hour(tmp_path):
    grid = load(tmp_path, GOOD.replace("Europe/London", "Asia/Kolkata")).sites["hq"].grid

    assert (
        grid.index(grid.ceil(0), grid.ceil(0) + 1).tz_convert("Asia/Kolkata")[0].strftime("%H:%M") == "06:00"
    )


def test_the_example_settings_are_valid():
    assert (
        load_settings(Path(__file__).parents[3] / "deploy" / "loadvane.toml")
        .sites["hq"]
        .point("main")
        .is_meter
    )
