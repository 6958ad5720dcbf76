import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from loadvane.worker import pool
from loadvane.worker.jobs import training_seconds
from loadvane.worker.pool import Worker
from loadvane_models.forecast.options import ForecastOptions, GaTcnOptions
from tests.servers import wait_for


@pytest.fixture
def worker():
    with Worker(timeout=60, niceness=5) as running:
        yield running


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_jobs_run_in_another_process_at_low_priority_which_exits_when_idle(worker, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.5)
    pid = worker.submit(os.getpid).result()

    assert pid != os.getpid()
    assert worker.submit(os.nice, 0).result() == min(os.nice(0) + 5, 19)
    wait_for(lambda: not is_running(pid), "the worker to exit")
    assert worker.submit(abs, -1).result() == 1


def test_a_worker_imports_nothing_from_the_current_folder(worker, tmp_path, monkeypatch):
    (tmp_path / "loky.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)

    assert worker.submit(abs, -1).result() == 1


def test_a_worker_that_dies_fails_its_job_and_no_other(worker):
    dying, following = worker.submit(os._exit, 1), worker.submit(abs, -1)

    assert dying.exception() is not None
    assert following.result() == 1


def test_a_worker_that_hangs_is_killed(worker):
    pid = worker.submit(os.getpid).result()
    worker._timeout = 0.2

    assert isinstance(worker.submit(time.sleep, 600).exception(), TimeoutError)
    assert not is_running(pid)


def test_a_busy_worker_does_not_outlive_a_daemon_that_is_killed():
    script = """if __name__ == "__main__":
        import os, time
        from loadvane.worker.pool import Worker
        worker = Worker(600, 0)
        print(worker.submit(os.getpid).result(), flush=True)
        worker.submit(time.sleep, 600).result()"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as daemon:
        pid = int(daemon.stdout.readline())
        assert Path(f"/proc/{pid}/oom_score_adj").read_text() == "1000\n"
        daemon.kill()
        daemon.communicate(timeout=30)  # its output ends only when every process that shares it has


def test_the_published_network_is_given_longer_to_train():
    layout, published = SimpleNamespace(meters=("1", "2")), ForecastOptions(GaTcnOptions("published"))

    assert training_seconds(layout, ForecastOptions()) == 70 * 60
    assert training_seconds(layout, published) == 12 * 3600


def test_the_resident_process_imports_no_model_library():
    script = "import sys, loadvane.cli, loadvane.service.daemon; print(*sys.modules)"
    imported = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout

    assert not {"torch", "shap", "xgboost", "sklearn", "river"} & set(imported.split())
