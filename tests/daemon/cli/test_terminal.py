from tests.running import loadvane


def test_a_terminal_without_a_degree_sign_gets_the_rest(tmp_path, monkeypatch):
    config, history = tmp_path / "loadvane.toml", tmp_path / "history.csv"
    config.write_text('[sites.hq]\ntimezone = "UTC"\npoints.air.kind = "sensor"')
    history.write_text("time,air (°C)\n2025-01-13 00:00,4", encoding="utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "sensor in ?C" in loadvane("import", history, "--config", config, "--dry-run").stdout
