"""Which sites the commands find, and how they end. The histories are too short for any training."""

import os
import pickle
import signal
import subprocess

import pandas as pd
import psutil
import pytest
from typer.testing import CliRunner

from loadvane.cli import app, fleet
from loadvane.errors import LoadvaneError
from loadvane.fleet import pool
from tests.daemon.backtest.test_backtest import office
from tests.daemon.fleet.rig import SECRET, write_office, write_settings
from tests.running import COMMAND
from tests.servers import wait_for


@pytest.fixture
def backtest(tmp_path, monkeypatch):
    """With its jobs in this process, which spares a worker's imports. `sent` has them as they travel."""

    def run(*words):
        done = CliRunner().invoke(app, ["backtest", *words, "--out", "out"], catch_exceptions=False)
        return done, pd.read_csv("out/ranking.csv").set_index("building")

    def run_here(_, batch, job):
        run.sent.append(job)
        return pickle.dumps(pickle.loads(job)())

    run.sent = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pool.Processes, "run", run_here)
    return run


def test_namesakes_keep_their_own_results_and_a_file_counts_once(backtest, tmp_path):
    paths = ["north/Meters.csv", "south/meters.csv", "a b.csv", "A+B.csv", "=1+1.csv"]
    for days, path in enumerate(paths, 2):
        write_office(tmp_path / path, days)

    done, ranking = backtest(*paths, "north", "--timezone", "UTC")

    assert done.exit_code == 0
    assert set(ranking.index) == {"north/Meters.csv", "south/meters.csv", "a b", "A+B", "'=1+1"}
    assert ranking.report.str.casefold().is_unique
    for days, path in enumerate(paths[:4], 2):
        folder = (tmp_path / "out" / ranking.set_index("file").report[path]).parent
        assert f"{24 * days} readings" in (folder / "understood.txt").read_text(encoding="utf-8")


def test_one_file_of_many_sites_is_a_fleet_and_no_secret_travels(backtest, tmp_path):
    write_settings(tmp_path, "tower", "depot", "shop")
    load = office(2)["Main (kWh)"]
    pd.DataFrame({"tower/main": load, "depot/main": 2 * load}).to_csv("all.csv")

    done, ranking = backtest("all.csv", "--config", "loadvane.toml")

    assert list(ranking.status.items()) == [("tower", "not judged"), ("depot", "not judged")]
    assert "No file had readings for: shop." in done.stdout
    assert sorted((b"tower" in job, b"depot" in job) for job in backtest.sent) == [
        (False, True),
        (True, False),
    ]
    assert not any(SECRET.encode() in job for job in backtest.sent)


def test_a_file_or_its_folder_names_its_site(backtest, tmp_path):
    write_settings(tmp_path, "hq", "depot")
    paths = ["in/HQ.csv", "depot/export.csv", "in/other.csv"]
    for path in paths:
        write_office(tmp_path / path, 2)
    (tmp_path / "in" / "notes.docx").touch()

    done, ranking = backtest("in", "depot", "--config", "loadvane.toml")

    assert ranking.file.to_dict() == dict(zip(["hq", "depot", "other"], paths, strict=True))
    assert ranking.cause["other"].startswith("It is not named after one site in the settings. Rename it")
    assert "fits several points" in ranking.cause["other"]
    assert "notes.docx" in done.stdout
    assert done.exit_code == 3


def test_a_name_that_fits_two_sites_is_not_guessed_at(backtest, tmp_path):
    write_settings(tmp_path, "b-1", "b1")
    for name in ("b-1", "b1", "B 1"):
        write_office(tmp_path / "in" / f"{name}.csv", 2)

    _, ranking = backtest("in", "--config", "loadvane.toml")

    assert ranking.status.to_dict() == {"b-1": "not judged", "b1": "not judged", "B 1": "failed"}


def test_a_second_run_names_the_reports_that_it_did_not_renew(backtest, tmp_path):
    for name in ("kept", "sold", "spoilt"):
        write_office(tmp_path / "in" / f"{name}.csv", 2)
    first, _ = backtest("in")
    (tmp_path / "in" / "sold.csv").unlink()
    (tmp_path / "in" / "spoilt.csv").write_text("")

    second, _ = backtest("in")

    assert "earlier run" not in first.stdout
    assert "by an earlier run, and no part of this one: sold, spoilt." in second.stdout
    assert (tmp_path / "out" / "sites" / "sold" / "report.html").exists()


def test_the_wait_for_a_cluster_is_announced(capsys):
    fleet.open_pool(None, "tcp://127.0.0.1:1")  # it connects only when entered

    assert "waits up to a minute" in capsys.readouterr().out


def test_when_no_site_finishes_the_exit_code_is_1(backtest, tmp_path):
    office(9)[::24].to_csv("daily.csv")

    done, ranking = backtest("daily.csv", "absent.csv")

    assert done.exit_code == 1
    assert "1 d apart" in ranking.cause["daily"]
    assert "absent.csv: No such file" in ranking.cause["absent"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["in", "--timezone", "Europe/Londn"], "Europe/London"),
        (["in", "--from", "soon"], "such as 2026-03-01"),
        (["."], "holds no CSV"),
        (["out"], "--out is the folder of readings"),
    ],
)
def test_what_is_wrong_for_every_site_is_refused_once(backtest, tmp_path, words, message):
    write_office(tmp_path / "in" / "hq.csv", 2)
    (tmp_path / "out").mkdir()
    with pytest.raises(LoadvaneError, match=message):
        backtest(*words)


def test_ctrl_c_keeps_what_is_finished_and_leaves_nothing_behind_and_no_port_was_open(tmp_path):
    write_office(tmp_path / "in" / "brief.csv", 2)
    write_office(tmp_path / "in" / "long.csv", 300)
    (scratch := tmp_path / "scratch").mkdir()
    backtest = psutil.Popen(
        [*COMMAND, "backtest", "in", "--out", "out", "--jobs", "1"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    )
    assert any(line.startswith("brief:") for line in backtest.stdout)
    wait_for(lambda: list(scratch.glob("*/loadvane-*/*")), "the second site's store")
    family = [backtest, *backtest.children(recursive=True)]
    sockets = [each for process in family for each in process.net_connections()]

    os.killpg(backtest.pid, signal.SIGINT)
    said = backtest.communicate(timeout=60)[0]

    assert backtest.returncode == 130
    assert "Interrupted" in said
    assert "Traceback" not in said
    assert list(pd.read_csv(tmp_path / "out" / "ranking.csv").building) == ["brief"]
    assert "are missing: in/long.csv." in (tmp_path / "out" / "ranking.html").read_text(encoding="utf-8")
    assert not list(scratch.iterdir())
    assert sockets == []
