import subprocess
import sys

import pytest
from typer.testing import CliRunner

from loadvane.cli import app
from loadvane.cli.display import print_table
from loadvane.errors import SettingsError
from tests.daemon.web.building import add_alarm, add_meter
from tests.running import loadvane
from tests.servers import free_port


def test_a_terminal_without_a_degree_sign_gets_the_rest(tmp_path, monkeypatch):
    config, history = tmp_path / "loadvane.toml", tmp_path / "history.csv"
    config.write_text('[sites.hq]\ntimezone = "UTC"\npoints.air.kind = "sensor"')
    history.write_text("time,air (°C)\n2025-01-13 00:00,4", encoding="utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "sensor in ?C" in loadvane("import", history, "--config", config, "--dry-run").stdout


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_table_is_wrapped_only_at_a_terminal_and_keeps_its_cells_as_text(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    monkeypatch.setenv("COLUMNS", "60")
    print_table(("Id", "Status", "What is wrong"), [("001200e5", "open\nminor", "word " * 30 + "\x1b[2J")])
    shown = capsys.readouterr().out
    assert (max(map(len, shown.splitlines())) <= 60) == is_terminal
    assert ("001200e5" in shown, shown.count("word"), "?[2J" in shown) == (True, 30, True)


@pytest.mark.parametrize("command", ["status", "alarms"])
def test_the_everyday_commands_load_no_slow_library(db, tmp_path, command):
    add_meter(db, "hq", "main")
    alarm, config = add_alarm(db, "hq", "main"), tmp_path / "loadvane.toml"
    config.write_text(
        f'state_dir = "state"\nhttp.listen = "127.0.0.1:{free_port()}"\n'
        '[sites.hq]\ntimezone = "UTC"\npoints.main = {kind = "power", unit = "kW"}'
    )
    words = [sys.executable, "-X", "importtime", "-m", "loadvane.cli", command, "-c", config]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    loaded = set(done.stderr.split())
    assert (alarm.id in done.stdout, "pydantic" in loaded) == (True, True)
    assert not {"pandas", "numpy", "fastapi", "httpx", "rich.console"} & loaded


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("import a.csv --file-timezone america/new_york", '--file-timezone .* "America/New_York"'),
        ("discover --url gateway", '--url: should be like "mqtt://host:1883"'),
    ],
)
def test_a_wrong_option_is_named_as_it_was_typed(words, message):
    with pytest.raises(SettingsError, match=message):
        CliRunner().invoke(app, words.split(), catch_exceptions=False)
