from dataclasses import replace

import pytest
from typer.testing import CliRunner

from loadvane.cli import app
from loadvane.pipeline import model_card
from loadvane.pipeline.model_card import Selection, model_cards
from tests.daemon.pipeline.site_rig import METER, Rig, office


@pytest.fixture
def rig(db, tmp_path, monkeypatch):
    """A meter of kWh in each quarter of an hour, whose load is about 61 kW at night."""
    rig = Rig(db, tmp_path, {"main": METER | {"kind": "energy", "unit": "kWh"}}, step="15min")
    rig.run(office(2, "15min") / 4)
    monkeypatch.setattr("loadvane.config.loading.load_settings", lambda _: rig.settings)
    return rig


def shown(command):
    return CliRunner().invoke(app, [command], catch_exceptions=False).output


def test_every_table_speaks_in_rates_as_the_console_does(rig):
    assert not any("kWh" in shown(command) for command in ("status", "forecast", "models"))
    *_, forecast, _ = shown("forecast").split("\n")[3].split()[:5]
    assert float(forecast) == pytest.approx(61, abs=5)
    (card,) = model_cards(rig.db, rig.settings, "hq")
    errors = rig.runner.state.meters[rig.key()].blend.recent_errors()
    assert card.models[-1].recent_error == pytest.approx(4 * errors["last_value"])


def test_an_input_is_not_both_kept_and_dropped(rig, monkeypatch):
    (card,) = model_cards(rig.db, rig.settings, "hq")
    selection = Selection("default", ["main"], ["wind"], {"main": 0.98, "wind": 0.02}, {})
    monkeypatch.setattr(model_card, "model_cards", lambda *_: [replace(card, selection=selection)])
    assert "SHAP kept: main 98 %\nSHAP dropped: wind 2 %\n" in shown("models")
