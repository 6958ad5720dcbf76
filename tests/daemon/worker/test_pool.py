import os
import subprocess
import sys
import time

import pytest

from loadvane.worker import pool
from loadvane.worker.pool import Worker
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


def test_a_worker_that_dies_fails_its_job_and_no_other(worker):
    dying, following = worker.submit(os._exit, 1), worker.submit(abs, -1)

    assert dying.exception() is not None
    assert following.result() == 1


def test_a_worker_that_hangs_is_killed(worker):
    pid = worker.submit(os.getpid).result()
    worker._timeout = 0.2

    assert isinstance(worker.submit(time.sleep, 600).exception(), TimeoutError)
    assert not is_running(pid)


def test_the_resident_process_imports_no_model_library():
    script = "import sys, loadvane.cli, loadvane.service.daemon; print(*sys.modules)"
    imported = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout

    assert not {"torch", "shap", "xgboost", "sklearn", "river"} & set(imported.split())
