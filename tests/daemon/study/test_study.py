import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from loadvane.errors import LoadvaneError
from loadvane.study import running
from loadvane_models.experiments import plan
from loadvane_models.forecast.options import GaTcnOptions
from tests.daemon.pipeline.site_rig import office
from tests.servers import find_program

MARKUP = "=</script><img src=x onerror=alert(1)>"
TINY = plan.Scope(GaTcnOptions(epochs=1), 2, {"lasso": {"lasso_alpha": (1e-4, 10.0)}}, (5, 10), (2, 3))


def readings():
    table = office(25).iloc[:600].drop(columns=["cooling", "heating"]).rename(columns={"plugs": MARKUP})
    return table.assign(noise=np.random.default_rng(0).normal(size=len(table)).round(2))


@pytest.fixture(scope="module")
def study(tmp_path_factory, command, bench_here):
    """Gives what was printed, and the pieces that were run."""

    def run(out, *options, table=None, stop_after=None):
        path, ran = tmp_path_factory.mktemp("input") / "office.csv", []
        (readings() if table is None else table).to_csv(path)

        def counted(piece, split):
            if len(ran) == stop_after:
                raise KeyboardInterrupt
            ran.append(piece)
            return piece.run(split)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(running, "bench", bench_here(counted))
            patch.setattr(plan, "DEFAULT", TINY)
            return command("study", path, "--meter", "main", "--out", out, *options), ran

    return run


@pytest.fixture(scope="module")
def finished(tmp_path_factory, study):
    out = tmp_path_factory.mktemp("study")
    study(out)
    return out


@pytest.fixture
def again(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


def table(folder, name):
    return pd.read_csv(folder / f"{name}.csv")


def test_the_networks_stand_beside_the_baselines_on_the_last_tenth(finished):
    errors = table(finished, "networks").set_index("model")
    assert {"LSTM", "GA-LSTM", "TCN", "AT-TCN", "GA-TCN", "ARIMA", "loadvane's blend"} < set(errors.index)
    assert errors["mae"].is_unique
    load = readings()["main"]
    miss = load.diff().abs().iloc[-60:]
    expected = [miss.mean(), 100 * (miss / load).mean(), (miss**2).mean() ** 0.5]
    assert list(errors.loc["Last value", ["mae", "mape_percent", "rmse"]]) == pytest.approx(expected, 1e-4)
    assert errors.loc["loadvane's blend", "mae"] < 0.7 * miss.mean()


def test_k_and_the_grids_are_chosen_by_validation_error_and_pi_follows_from_the_table(finished):
    by_k, summary = table(finished, "pi_by_k"), table(finished, "ensembles")
    pairings = by_k.groupby(["model", "clustering"])
    assert list(pairings.size()) == [2] * 12
    assert sorted(pairings["validation_mae"].idxmin()) == list(by_k.index[by_k["chosen"]])
    measures = ["mae", "mape_percent", "rmse"]
    unclustered = summary[summary["clustering"] == "none"].set_index("model").loc[by_k["model"], measures]
    arima = summary.set_index("model").loc[["ARIMA"], measures]
    for column, base in [("pi_over_unclustered", unclustered), ("pi_over_arima", arima)]:
        expected = (base.to_numpy() / by_k[measures].to_numpy()).mean(axis=1)
        assert list(by_k[column]) == pytest.approx(list(expected), 1e-4)
    assert list(table(finished, "regressor_grids").query("chosen")["settings"]) == ["lasso_alpha = 0.0001"]


def test_pearson_drops_noise_and_a_name_stays_text_in_a_spreadsheet(finished):
    outcomes = table(finished, "pearson").set_index("input")["outcome"]
    assert outcomes["noise"] == "weak"
    assert "'" + MARKUP in outcomes


def test_the_page_fits_a_phone_and_draws_without_errors_or_requests(finished):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"))
        page, trouble = browser.new_page(viewport={"width": 360, "height": 700}), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
        page.goto((finished / "report.html").as_uri(), timeout=120_000)
        expect(page.locator(".chart .cartesianlayer")).to_have_count(13, timeout=120_000)
        expect(page.locator("#ensembles")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert trouble == []


def test_only_lost_and_damaged_pieces_are_run_again_and_the_tables_are_the_same(study, finished, again):
    lost, damaged = sorted((again / running.SHELF).iterdir(), key=lambda path: path.stat().st_mtime)[-2:]
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:20])
    assert len(study(again)[1]) == 2
    for path in finished.glob("*.csv"):
        assert (again / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("change", ["a reading", "the calendar", "the test part"])
def test_nothing_is_reused_after_a_change(study, again, change):
    other = readings()
    other.iloc[100, 0] += change == "a reading"
    options = {"the calendar": ["--country", "GB"], "the test part": ["--from", "2025-06-23"]}.get(change, [])
    done, _ = study(again, *options, table=other, stop_after=0)
    assert "; 0 are done already" in done.output
    assert "Interrupted. The same command goes on from here." in done.output
    assert done.exit_code == 130


def test_without_statsmodels_it_goes_on_and_says_so(study, again, monkeypatch):
    monkeypatch.setitem(sys.modules, "statsmodels", None)
    assert "pip install 'loadvane[study]'" in study(again)[0].output
    assert table(again, "pi_by_k")["pi_over_arima"].isna().all()
    assert "ARIMA is left out" in (again / "report.html").read_text(encoding="utf-8")


def test_published_says_how_long_it_will_take_before_it_starts(tmp_path, command, bench_here, monkeypatch):
    def timing_only(piece, split):
        if isinstance(piece, plan.SelectionRun):
            raise KeyboardInterrupt

    monkeypatch.setattr(running, "bench", bench_here(timing_only))
    readings().to_csv(tmp_path / "office.csv")
    arguments = "study", tmp_path / "office.csv", "--meter", "main", "--out", tmp_path, "--published"
    # At half a second each: 482 grid points, 232 ensembles, and 20 or 300 epochs of 37 trainings.
    assert "Expect about 12 minutes if each network" in command(*arguments, "--jobs", 1).output
    assert "Expect about 3 minutes" in command(*arguments, "--jobs", 4).output


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (slice(300), [], "A study takes three weeks"),
        (slice(None, None, 24), [], "about every 60 minutes"),
        (slice(None), ["--from", "2030-01-01"], "--from should fall within the readings"),
    ],
)
def test_readings_that_cannot_be_studied_are_refused(study, tmp_path, rows, options, message):
    with pytest.raises(LoadvaneError, match=message):
        study(tmp_path, *options, table=readings().iloc[rows])


def test_many_files_are_studied_each_as_it_would_be_alone(
    finished, tmp_path, command, bench_here, monkeypatch
):
    monkeypatch.setattr(running, "bench", bench_here())
    monkeypatch.setattr(plan, "DEFAULT", TINY)
    (tmp_path / "in").mkdir()
    for name, rows in {"hq": 600, "hut": 100, "twin": 600}.items():
        readings().iloc[:rows].to_csv(tmp_path / "in" / f"{name}.csv")
        shutil.copytree(finished / running.SHELF, tmp_path / "out" / "sites" / name / running.SHELF)

    done = command("study", tmp_path / "in", "--meter", "main", "--out", tmp_path / "out")

    assert done.exit_code == 3
    assert "hut.csv): No meter has enough readings" in done.output
    together = table(tmp_path / "out", "conclusions").set_index("site")
    assert list(together.index.unique()) == ["hq", "twin"]
    assert together.loc["twin"].reset_index(drop=True).equals(table(finished, "conclusions"))
