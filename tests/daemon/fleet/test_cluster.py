import os
import socket
import sys
from concurrent.futures import wait

import pandas as pd
import psutil
import pytest

from loadvane.fleet import cluster
from loadvane.fleet.pool import open_pool
from loadvane.fleet.processes import FleetError
from tests.daemon.fleet.rig import SECRET, Scheduler, sleeper, started, write_office, write_settings
from tests.running import COMMAND, loadvane
from tests.servers import free_port, wait_for


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_killed_worker_and_a_broken_file_change_nothing_for_the_other_sites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_settings(tmp_path, "depot", "hall", "hq", "shop")
    for name, extra_kw in [("depot", 40), ("hq", 90), ("shop", 0)]:
        write_office(tmp_path / "meters" / f"{name}.csv", 24, extra_kw)
    (tmp_path / "meters" / "hall.csv").write_bytes(b"time,Main (kWh)\n\xff\xfe")
    words = ["backtest", "meters", "--config", "loadvane.toml", "--from", "2025-01-26"]

    with Scheduler(tmp_path / "dask") as scheduler:
        victim, its_folder = scheduler.add_worker("--no-nanny")
        command = [*COMMAND, *words, "--out", "there", "--cluster", scheduler.address, "--jobs", "2"]
        backtest = psutil.Popen(command)
        stores = "loadvane-*/loadvane-*/*"
        wait_for(lambda: backtest.poll() is not None or list(its_folder.rglob(stores)), "a job under way")
        assert backtest.poll() is None
        victim.kill()
        scheduler.add_worker()
        assert backtest.wait(250) == 3
    here = loadvane(*words, "--out", "here", "--jobs", 1, check=False)

    assert here.returncode == 3
    assert "hall (meters/hall.csv): Cannot read meters/hall.csv: it is not UTF-8" in here.stdout
    ranking = pd.read_csv("there/ranking.csv")
    assert list(ranking.building) == ["hq", "depot", "shop", "hall"]
    assert list(ranking.status) == ["ranked", "ranked", "ranked", "failed"]
    assert list(ranking.waste_kwh[:3]) == pytest.approx([8 * 90, 8 * 40, 0], rel=0.15)
    assert "ga_tcn" in set(pd.read_csv("there/sites/hq/forecasts.csv").model)
    there = files_in(tmp_path / "there")
    assert there == files_in(tmp_path / "here")
    assert not any(SECRET.encode() in content for content in there.values())


def test_jobs_stop_on_the_cluster_and_its_loss_is_explained(tmp_path, monkeypatch):
    with Scheduler(tmp_path / "dask") as scheduler:
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "WORKERLESS_SECONDS", 0)
            with pytest.raises(FleetError, match="has no workers"), open_pool(None, scheduler.address):
                pass
        worker, _ = scheduler.add_worker("--no-nanny", "--nthreads", "2")
        with open_pool(None, scheduler.address) as pool:
            assert pool.width == 2
            with pool.batch() as submit:
                submit(sleeper(tmp_path / "first"))
                process = started(tmp_path / "first")
                assert process.ppid() == worker.pid
            assert not process.is_running()

            monkeypatch.setattr(cluster, "LOOK_SECONDS", 0.2)
            monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0.5)
            with pool.batch() as submit:
                stranded = submit(sleeper(tmp_path / "second"))
                started(tmp_path / "second")
                worker.kill()
                with pytest.raises(FleetError, match="has no workers"):
                    stranded.result(100)

            monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 3600)
            with pool.batch() as submit:
                waiting = submit(os.getpid)
                assert not wait([waiting], 1).done
            assert waiting.done()

            with pool.batch() as submit:
                waiting = submit(os.getpid)
                assert not wait([waiting], 1).done
                scheduler.process.kill()
                with pytest.raises(FleetError, match="stopped answering"):
                    waiting.result(100)


@pytest.mark.parametrize(
    ("address", "message"),
    [("tcp://127.0.0.1:{port}", "it does not answer"), ("ftp://127.0.0.1:{port}", "ftp"), ("", "is empty")],
)
def test_an_address_that_leads_to_no_scheduler_is_explained(address, message, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with pytest.raises(FleetError, match=message), open_pool(None, address.format(port=free_port())):
        pass


def test_a_server_of_another_kind_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(FleetError, match="does not answer"):
        cluster.Cluster(f"tcp://127.0.0.1:{mute.getsockname()[1]}")


def test_without_dask_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(FleetError, match=r"loadvane\[fleet\]"), open_pool(None, "tcp://127.0.0.1:1"):
        pass
