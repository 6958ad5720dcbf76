"""The processes that run jobs on one computer, be it the caller's or one of a cluster."""

import multiprocessing.resource_tracker
import pickle
import signal
import tempfile
import warnings
from concurrent.futures import BrokenExecutor
from threading import TIMEOUT_MAX, Lock

import loky.backend.resource_tracker

from loadvane.errors import LoadvaneError
from loadvane.logs import configure_logs
from loadvane.worker.pool import Worker, why_failed

ATTEMPTS = 2


class FleetError(LoadvaneError):
    """A job, a site or the cluster failed."""


class StoppedError(FleetError):
    """The job's batch was stopped, so nobody waits for it."""


class Processes:
    """One for each running job, so that a death costs that job alone, and no two share random numbers."""

    def __init__(self, niceness: int) -> None:
        self._niceness, self._lock = niceness, Lock()
        self._idle: list[Worker] = []
        self._busy: dict[Worker, str] = {}
        self._stopped: set[str] = set()
        # loky takes a worker's late imports for a leak. It replaces the worker, and no job is lost.
        warnings.filterwarnings("ignore", "A worker ", UserWarning, "loky")

    def run(self, batch: str, job: bytes, scratch: str | None = None) -> bytes:
        """From a pickled function to its pickled result, or the `FleetError` that stands for it."""
        for _ in range(ATTEMPTS):
            try:
                return self._attempt(batch, job, scratch)
            except Exception as error:
                if batch in self._stopped:
                    return pickle.dumps(StoppedError())  # if it were raised, Dask would log it as a fault
                if not isinstance(error, BrokenExecutor | MemoryError):
                    raise
                cause = why_failed(error)
        raise FleetError(f"The work was begun {ATTEMPTS} times, and each time {cause}. Try fewer --jobs.")

    def stop(self, batch: str) -> None:
        with self._lock:
            self._stopped.add(batch)
            doomed = [worker for worker, own in self._busy.items() if own == batch]
        for worker in doomed:
            worker.shutdown()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().shutdown()

    def _attempt(self, batch: str, job: bytes, scratch: str | None) -> bytes:
        # The folder is made here, because a process that is killed cannot remove its own.
        with tempfile.TemporaryDirectory(prefix="loadvane-", dir=scratch) as folder:
            with self._lock:
                if batch in self._stopped:
                    raise StoppedError
                worker = self._idle.pop() if self._idle else Worker(TIMEOUT_MAX, self._niceness)
                self._busy[worker] = batch
                _spare_children_ctrl_c()
                running = worker.submit(_call, job, folder)
            try:
                return running.result()
            finally:
                with self._lock:
                    del self._busy[worker]
                    if batch not in self._stopped:
                        self._idle.append(worker)


def _spare_children_ctrl_c() -> None:
    """It reaches the whole process group, and one that is still importing would print a traceback."""
    # Starting either of these would lift the block.
    multiprocessing.resource_tracker.ensure_running()
    loky.backend.resource_tracker.ensure_running()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _call(job: bytes, folder: str) -> bytes:
    configure_logs("warning")
    tempfile.tempdir = folder
    try:
        return pickle.dumps(pickle.loads(job)())
    except LoadvaneError as error:
        return pickle.dumps(FleetError(str(error)))  # raising it would cost the process, and its imports
