import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from loadvane.backtest.setting_up import Building, from_file
from loadvane.cli import app
from loadvane.errors import LoadvaneError
from loadvane.files.options import ReadOptions

SETTINGS = """
state_dir = "state"
[influxdb]
database = "unused"
[sites.hq]
timezone = "Europe/Berlin"
models = {ga_tcn.epochs = 1, ensemble = {regressor = "lasso", clusters = 1}}
points.main = {kind = "energy", unit = "kWh", column = "Main (kWh)", topic = "bas/main"}
"""


def office(days):
    index = pd.date_range("2025-01-06", periods=24 * days, freq="h", tz="UTC", name="time")
    rng = np.random.default_rng(0)
    load = 40 + 30 * ((index.hour >= 7) & (index.hour < 18)) + rng.normal(0, 1, len(index))
    columns = {
        "Main (kWh)": load,
        "gas_m3": 500 + load.cumsum() / 10,
        "air_temp_c": rng.normal(5, 2, len(index)),
    }
    return pd.DataFrame(columns, index).round(2)


def backtest(folder, table, *flags):
    table.to_csv(folder / "history.csv")
    words = ["backtest", folder / "history.csv", "--out", folder / "out", *flags]
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout, *(pd.read_csv(folder / "out" / f"{name}.csv") for name in ("forecasts", "alarms"))


def set_up(folder, table, *meters):
    table.to_csv(folder / "history.csv")
    return from_file(folder / "history.csv", ReadOptions(), Building(meters), lambda *_: None)


def kinds(setup):
    return {name: (point.kind, point.unit) for name, point in setup.settings.sites["building"].points.items()}


def test_it_finds_a_fault_and_leaves_the_real_state_alone(tmp_path):
    table = office(32)
    table.loc["2025-02-05 20:00":"2025-02-06 03:00", "Main (kWh)"] *= 2
    (tmp_path / "loadvane.toml").write_text(SETTINGS)
    said, forecasts, alarms = backtest(
        tmp_path, table, "-c", tmp_path / "loadvane.toml", "--from", "2025-02-04"
    )

    assert list(forecasts)[:6] == ["time", "meter", "model", "forecast", "lower", "upper"]
    judged = [f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in table["2025-02-03 23:00":].index]
    by_model = forecasts[forecasts.time <= judged[-1]].groupby("model").time.apply(list).to_dict()
    assert by_model == dict.fromkeys(("blend", "cluster_ensemble", "ga_tcn"), judged)
    blend = forecasts.query("model == 'blend'")[:24]
    assert blend.forecast.to_numpy() == pytest.approx(table["2025-02-03 23:00":].iloc[:24, 0], abs=8)
    assert ((blend.lower < blend.forecast) & (blend.forecast < blend.upper)).all()
    assert "2025-02-05T21" <= alarms.raised[0] < "2025-02-06"
    assert alarms.message[0] in said
    assert (tmp_path / "out" / "report.html").stat().st_size
    assert not (tmp_path / "state").exists()


def test_a_short_file_needs_no_options_and_its_tables_have_headers(tmp_path):
    said, _, alarms = backtest(tmp_path, office(3))
    assert "From 2025-01-07T23:00:00Z" in said
    assert "no alarms" in said
    assert list(alarms)[:5] == ["id", "meter", "kind", "raised", "cleared"]


def test_without_a_meter_named_every_meter_is_judged(tmp_path):
    assert kinds(set_up(tmp_path, office(3))) == {
        "Main (kWh)": ("energy", "kWh"),
        "gas_m3": ("counter", "m³"),
        "air_temp_c": ("sensor", "°C"),
    }


def test_a_counter_that_is_only_an_input_becomes_its_rate(tmp_path):
    table = office(3)
    setup = set_up(tmp_path, table, "main kwh")
    assert kinds(setup)["gas_m3"] == ("sensor", "m³/h")
    assert setup.channels["building", "gas_m3"].values == pytest.approx(table.gas_m3.diff()[1:])


def test_wild_values_and_later_rows_do_not_change_what_a_column_is(tmp_path):
    table = office(20)
    spoiled = table.copy()
    spoiled.iloc[[5, 50]] = [[1e36], [-1e36]] * np.ones(3)
    spoiled.iloc[240:, 0] = np.arange(240.0)
    spoiled.iloc[240:, 1] *= np.random.default_rng(0).uniform(1.5, 3, 240)
    assert kinds(set_up(tmp_path, spoiled)) == kinds(set_up(tmp_path, table))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--meter", "boiler"], 'the series with readings are "Main'),
        (["--from", "2026-01-01"], "after the file's last row"),
        (["--from", "soon"], "such as 2026-03-01"),
        (["--timezone", "Europe/Londn"], "Europe/London"),
        (["--kind", "gas_m3=total"], "power, counter"),
    ],
)
def test_wrong_options_are_explained(tmp_path, flags, message):
    with pytest.raises(LoadvaneError, match=message):
        backtest(tmp_path, office(2), *flags)


def test_daily_readings_are_too_far_apart(tmp_path):
    with pytest.raises(LoadvaneError, match="1 d apart"):
        backtest(tmp_path, office(20)[::24])


def test_the_last_forecast_is_of_the_step_after_the_last_row(tmp_path):
    table = office(9)
    _, forecasts, _ = backtest(tmp_path, table)
    last = pd.to_datetime(forecasts.time).groupby(forecasts.meter).max()
    # A counter's last row only opens its step.
    assert last.to_dict() == {"Main (kWh)": table.index[-1] + pd.Timedelta("1h"), "gas_m3": table.index[-1]}


@pytest.mark.parametrize("rests", [True, False])
def test_a_counter_without_rows_is_silent_only_if_it_went_on_counting(tmp_path, rests):
    load = office(9)["Main (kWh)"]
    by_day = (load.index.hour >= 7) & (load.index.hour < 18)
    _, _, alarms = backtest(tmp_path, (load * by_day if rests else load).cumsum()[by_day])
    assert set(alarms.kind) == (set() if rests else {"silent"})


def test_registers_that_take_turns_get_the_flag_that_joins_them(tmp_path):
    load = office(2)["Main (kWh)"]
    table = pd.DataFrame({"Use day kWh": load.where(load > 55), "Use night kWh": load.where(load <= 55)})
    assert '--map "Use *=Use"' in backtest(tmp_path, table)[0]
    said = backtest(tmp_path, table, "--map", "Use *=Use")[0]
    assert "48 readings" in said
    assert "--map" not in said


def test_prices_and_emissions_are_no_meters(tmp_path):
    table = office(2).assign(**{"Price p/kWh": 24.5, "CO2 kg": 8.5})
    found = kinds(set_up(tmp_path, table))
    assert {name for name, (kind, _) in found.items() if kind != "sensor"} == {"Main (kWh)", "gas_m3"}
