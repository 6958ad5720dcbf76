"""Import, export and corrections, through the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from loadvane.cli import app
from loadvane.clock import HOUR, millis, now
from loadvane.config.loading import load_settings
from loadvane.errors import LoadvaneError
from loadvane.history import importing
from loadvane.pipeline.actions import Judge, Rebuild
from loadvane.pipeline.lock import exclusive
from loadvane.pipeline.requests import submit
from loadvane.store.database import open_database, transaction
from loadvane.store.points import point_id, points_of
from loadvane.store.readings import add_readings
from tests.stand_in import stand_in

START = pd.Timestamp("2025-01-13", tz="UTC")


class Gateway:
    def __init__(self, folder, sites=None, **points):
        self.folder, self.config = folder, folder / "loadvane.toml"
        folder.mkdir(exist_ok=True)
        self.configure(sites, **points)

    def configure(self, sites=None, **points):
        lines = ['state_dir = "state"']
        for site, (zone, own) in (sites or {"hq": ("UTC", points)}).items():
            lines += [f"[sites.{site}]", f'timezone = "{zone}"']
            for name, point in own.items():
                lines.append(f'[sites.{site}.points."{name}"]')
                lines += [f"{key} = {json.dumps(value)}" for key, value in point.items()]
        self.config.write_text("\n".join(lines))

    def run(self, *words):
        result = CliRunner().invoke(app, [*map(str, words), "-c", str(self.config)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    def load(self, columns, *flags, every="1h", start=START):
        table = pd.DataFrame(columns)
        table.index = pd.date_range(start, periods=len(table), freq=every, name="time")
        table.to_csv(self.folder / "history.csv")
        return self.run("import", self.folder / "history.csv", *flags)

    def hear(self, name, values, start=START, every=HOUR):
        with open_database(self.folder / "state") as db, transaction(db):
            point = point_id(db, "hq", name)
            rows = [(point, millis(start) + n * every, float(v), None, 0) for n, v in enumerate(values)]
            add_readings(db, [row for row in rows if row[2] == row[2]], heard_at=now())

    def table(self, name):
        self.run("export", "--out", self.folder / "out")
        return pd.read_csv(self.folder / "out" / f"{name}.csv")

    def steps(self, point="main"):
        """By hours since the start."""
        steps = self.table("steps").query("point == @point")
        hours = (pd.to_datetime(steps.time, utc=True) - START) // pd.Timedelta(hours=1)
        return dict(zip(hours, steps.value.round(3), strict=True))


def meter(kind, unit=None, **more):
    return {"kind": kind, "unit": unit or ("kW" if kind == "power" else "kWh"), **more}


def wavy(count, level=40):
    return level * (1 + 0.2 * np.sin(np.arange(count)))


@pytest.mark.parametrize("kind", ["power", "energy", "counter"])
@pytest.mark.parametrize("column", ["Main (W)", "main_kwh", "MAIN MWh"])
def test_any_kind_of_file_gives_any_kind_of_point_the_same_energy(tmp_path, kind, column):
    kwh = wavy(48, 10).round(2)
    count = 5 + np.r_[0, kwh.cumsum()] / 1000
    values = {"Main (W)": kwh * 4000, "main_kwh": kwh, "MAIN MWh": count}[column]
    gateway = Gateway(tmp_path, main=meter(kind))
    gateway.load({column: values}, *(["--kind", "counter"] if values is count else []), every="15min")
    assert gateway.steps() == pytest.approx(dict(enumerate(kwh.reshape(-1, 4).sum(axis=1))))


def test_it_says_what_it_understood_and_a_dry_run_stores_nothing(tmp_path):
    gateway = Gateway(tmp_path, main=meter("power"))
    said = gateway.load({"main_kw": [1, 2, None, None, 5, 6], "other": 1}, "--dry-run", every="15min")
    assert '"main_kw" (for hq/main): power in kW, 4 readings from 2025-01-13T00:00:00Z to ' in said
    assert "every 15 min, 1 gap of up to 30 min" in said
    assert '"other" (not used)' in said
    assert not (tmp_path / "state").exists()


def test_stamps_at_the_end_move_intervals_but_not_counts(tmp_path):
    gateway = Gateway(tmp_path, main=meter("energy"), total=meter("counter"))
    gateway.load({"main": [3, 1, 2], "total": [100, 101, 103]}, "--stamps", "end")
    assert gateway.steps("main") == {-1: 3, 0: 1, 1: 2}
    assert gateway.steps("total") == {0: 1, 1: 2}


def test_an_interval_that_changes_midway_conserves_energy(tmp_path):
    stamps = pd.date_range(START, periods=20, freq="h").append(
        pd.date_range(START + pd.Timedelta(hours=20), periods=80, freq="15min")
    )
    pd.Series([4] * 20 + [1] * 80, stamps, name="main").to_csv(tmp_path / "mixed.csv")
    gateway = Gateway(tmp_path, main=meter("energy"))
    gateway.run("import", tmp_path / "mixed.csv")
    assert gateway.steps() == dict.fromkeys(range(40), 4)


@pytest.mark.parametrize("kind", ["power", "energy", "counter"])
def test_a_file_gives_the_steps_that_its_readings_give_live(tmp_path, kind):
    values = wavy(200).cumsum() if kind == "counter" else wavy(200)
    values[[30, 31, 77]] = values[100:120] = np.nan
    filed, live = (Gateway(tmp_path / name, main=meter(kind)) for name in ("filed", "live"))
    filed.load({"main": values}, every="15min")
    live.hear("main", values, every=HOUR // 4)
    submit(load_settings(live.config), Judge("hq"))
    pd.testing.assert_frame_equal(filed.table("steps")[:40], live.table("steps")[:40])
    assert len(filed.table("steps")) > 40


def test_importing_twice_changes_nothing_and_an_export_imports_again(tmp_path):
    points = {
        "main": meter("counter", multiplier=40),
        "=air": meter("sensor", "degC"),
        "gas": meter("energy"),
    }
    columns = {"main": wavy(30), "air (°F)": wavy(30), "gas": wavy(30)}
    first, second = (Gateway(tmp_path / name, **points) for name in ("first", "second"))
    first.load(columns, "--unit", "main=kWh", "--stamps", "end")
    readings, steps = first.table("readings"), first.table("steps")
    assert readings.groupby("point").value.first().to_dict() == pytest.approx(
        {"'=air": 40 / 9, "gas": 40, "main": 1600}
    )

    assert "Stored 0 new" in first.load(columns, "--unit", "main=kWh", "--stamps", "end")
    assert "Stored 0 new" in first.run("import", first.folder / "out" / "readings.csv")
    second.run("import", first.folder / "out" / "readings.csv")
    pd.testing.assert_frame_equal(second.table("readings"), readings)
    pd.testing.assert_frame_equal(second.table("steps"), steps)


@pytest.mark.parametrize(
    ("point", "columns", "flag"),
    [
        (meter("power"), {"boiler": [1, 2]}, "--map"),
        (meter("power"), {"main (kW)": [1, 2], "main (W)": [1, 2]}, "--map"),
        (meter("power"), {"main (m3/h)": [1, 2]}, "--unit"),
        (meter("power", multiplier=0.001), {"main (W)": [1, 2]}, "--no-multiply"),
        (meter("energy"), {"main": wavy(40).cumsum()}, "--kind"),
        (meter("power"), {"main": wavy(40).cumsum()}, "--kind"),
        (meter("counter"), {"main": wavy(40)}, "--kind"),
    ],
)
def test_what_is_in_doubt_stops_it_and_names_the_flag(tmp_path, point, columns, flag):
    gateway = Gateway(tmp_path, main=point)
    with pytest.raises(LoadvaneError, match=flag):
        gateway.load(columns)
    assert gateway.table("readings").empty


@pytest.mark.parametrize("kind", ["power", "counter"])
@pytest.mark.parametrize(("factor", "days_before"), [(1000, 30), (1 / 40, 30), (2, 1)])
def test_a_scale_that_contradicts_the_live_readings_is_refused(tmp_path, kind, factor, days_before):
    shape = np.cumsum if kind == "counter" else np.array
    gateway = Gateway(tmp_path, air=meter("sensor", "degC"), main=meter(kind))
    gateway.hear("main", shape(wavy(24)))
    start = START - pd.Timedelta(days=days_before)

    with pytest.raises(LoadvaneError, match="Nothing was imported"):
        gateway.load({"air": 5, "main": shape(wavy(48)) * factor}, start=start)
    assert len(gateway.table("readings")) == 24
    assert "Stored 0" not in gateway.load({"main": shape(wavy(48, 45))}, start=start)


def test_live_readings_stand_where_a_file_overlaps_them(tmp_path):
    gateway = Gateway(tmp_path, main=meter("energy"))
    gateway.hear("main", [1] * 25, start=START + pd.Timedelta(hours=2), every=HOUR // 12)
    assert "Left out 2" in gateway.load({"main": [11, 11, 11, 11]})
    assert gateway.steps() == {0: 11, 1: 11, 2: 12, 3: 12}


def test_an_estate_goes_to_its_sites_each_in_its_own_zone(tmp_path):
    sites = {
        "north": ("UTC", {"main": meter("power"), "gas": meter("energy", column="0042")}),
        "south": (
            "Europe/Paris",
            {"main": meter("power"), "water": meter("energy"), "room_{n}": meter("sensor", "degC")},
        ),
    }
    rows = [("North", "main", 1), ("North", "42", 2), ("South", "main", 3), ("South", "room_7", 4)]
    rows.append(("Elsewhere", "water", 5))
    lines = (
        f"2025-01-13 0{hour}:00,{site},{name},{value}\n" for hour in (1, 2) for site, name, value in rows
    )
    (tmp_path / "estate.csv").write_text("time,site,meter,value\n" + "".join(lines))
    gateway = Gateway(tmp_path, sites)

    gateway.run("import", tmp_path / "estate.csv", "--site", "south")
    assert set(gateway.table("readings").value) == {3, 4}
    gateway.run("import", tmp_path / "estate.csv")
    firsts = gateway.table("steps").groupby(["site", "point"]).first()
    assert {key: (row.time[11:13], row.value) for key, row in firsts.iterrows()} == {
        ("north", "main"): ("01", 1),
        ("north", "gas"): ("01", 2),
        ("south", "main"): ("00", 3),
        ("south", "room_7"): ("00", 4),
    }
    with pytest.raises(LoadvaneError, match="fits several points: north/main, south/main"):
        gateway.load({"main": [1, 2]})


def test_only_an_import_that_is_judged_raises_alarms_and_it_sends_one_summary(tmp_path, mosquitto):
    gateway = Gateway(tmp_path, main=meter("power"))
    load = np.tile(40 + 20 * np.sin(np.arange(24) / 4), 17) + np.random.default_rng(0).normal(0, 1, 17 * 24)
    load[5 * 24 : 5 * 24 + 8] *= 3
    load[16 * 24 + 2 : 16 * 24 + 10] *= 3
    with stand_in(lambda request: (200, {})) as receiver:
        route = f'[notify.routes.hook]\nvia = "webhook"\nurl = "{receiver.url}"'
        quick = "[sites.hq.models]\nga_tcn.epochs = 1\nensemble = {regressor = 'lasso', clusters = 1}"
        gateway.config.write_text(
            f'{gateway.config.read_text()}\n{route}\n{quick}\n[mqtt]\nurl = "{mosquitto.url}"'
        )
        gateway.load({"main": load[: 16 * 24]})
        said = gateway.load({"main": load[16 * 24 :]}, "--judge", start=START + pd.Timedelta(days=16))

    alarms = gateway.table("alarms")
    assert set(alarms.raised.str[:10]) == {"2025-01-29"}
    assert alarms.message[0] in said
    assert len(receiver.requests) == 1


def test_a_renamed_point_keeps_its_id_and_gains_what_came_under_the_new_name(tmp_path):
    gateway = Gateway(tmp_path, old=meter("power"))
    gateway.load({"old": [1, 2]})
    with pytest.raises(LoadvaneError, match="Rename it there first"):
        gateway.run("points", "rename", "old", "main")
    gateway.configure(main=meter("power"))
    gateway.load({"main": [3, 4]}, start=START + pd.Timedelta(hours=2))
    with exclusive(tmp_path / "state"), pytest.raises(LoadvaneError, match="Stop it first"):
        gateway.run("points", "rename", "old", "main")

    assert "merged" in gateway.run("points", "rename", "old", "main")
    assert gateway.steps() == {0: 1, 1: 2, 2: 3, 3: 4}
    with open_database(tmp_path / "state") as db:
        assert [(point.id, point.name) for point in points_of(db, "hq")] == [(1, "main")]


SECOND_DAY = ("--from", "2025-01-14", "--until", "2025-01-14")


@pytest.mark.parametrize("fault", ["power", "slow counter", "wrong multiplier"])
def test_rescaling_puts_a_day_right_and_leaves_the_rest(tmp_path, fault):
    true = wavy(72).round(2)
    share = np.where(np.arange(73) // 24 == 1, 0.5, 1)
    values = {
        "power": true * share[:72],
        "slow counter": 9000 + np.r_[0, (true * share[:72]).cumsum()],
        "wrong multiplier": (9000 + np.r_[0, true.cumsum()]) * share,
    }[fault]
    gateway = Gateway(tmp_path, main=meter("power" if fault == "power" else "counter"))
    gateway.load({"main": values})
    gateway.run("points", "correct", "main", *SECOND_DAY, "--scale", 2)
    assert gateway.steps() == pytest.approx(dict(enumerate(true)))


@pytest.mark.parametrize("point", [meter("power"), meter("power", on_change=True), meter("counter")])
def test_an_excluded_day_is_a_gap_and_can_be_put_back(tmp_path, point):
    true = wavy(72).round(2)
    gateway = Gateway(tmp_path, main=point)
    gateway.load({"main": 9000 + np.r_[0, true.cumsum()] if point["kind"] == "counter" else true})
    before = gateway.steps()

    said = gateway.run("points", "correct", "main", *SECOND_DAY, "--exclude")
    assert gateway.steps() == {hour: value for hour, value in before.items() if hour // 24 != 1}
    gateway.run("import", said.split("import ")[1].rstrip(".\n"))
    if point["kind"] == "counter":
        del before[47]  # the count stays broken where the range ended
    assert gateway.steps() == before


def test_an_import_that_was_cut_short_is_learned_from_when_it_is_run_again(tmp_path, monkeypatch):
    gateway, rebuilds = Gateway(tmp_path, main=meter("power")), []

    def dying_once(settings, action, *more):
        if isinstance(action, Rebuild):
            rebuilds.append((action.start, action.end))
            if len(rebuilds) == 1:
                raise OSError("killed")
        return submit(settings, action, *more)

    monkeypatch.setattr(importing, "submit", dying_once)
    with pytest.raises(OSError, match="killed"):
        gateway.load({"main": wavy(48)})
    for _ in range(2):
        assert "Stored 0 new" in gateway.load({"main": wavy(48)})
    assert rebuilds == [(millis(START), millis(START) + 48 * HOUR)] * 2
    assert len(gateway.steps()) == 48
