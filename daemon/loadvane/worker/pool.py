"""Where jobs run: in a process that exits when idle, or in this one."""

import os
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from importlib.util import find_spec
from threading import Lock
from typing import Any, ParamSpec, TypeVar

import loky

from loadvane.worker.birth import prepare
from loadvane.worker.jobs import training_seconds

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

IDLE_SECONDS = 30
# One thread each, and no module taken from whatever folder the command was run in.
WORKER_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PYTHONSAFEPATH"), "1"
)
FORECAST_TIMEOUT_SECONDS = 180


class Inline(Executor):
    """For backtests and the command line, where nothing else is waiting."""

    def submit(
        self, job: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        future: Future[Result] = Future()
        try:
            future.set_result(job(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class Worker(Executor):
    """One job at a time in a spawned process, which is replaced if it dies or hangs."""

    def __init__(self, timeout: float | Callable[..., float], niceness: int) -> None:
        """The timeout is in seconds, or a function of a job's arguments."""
        self._timeout, self._niceness = timeout, niceness
        self._queue = ThreadPoolExecutor(1, "worker")
        self._process: loky.ProcessPoolExecutor | None = None
        self._lock, self._closed = Lock(), False

    def submit(
        self, job: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        seconds = self._timeout(*args) if callable(self._timeout) else self._timeout
        return self._queue.submit(lambda: self._await(self._start().submit(job, *args, **kwargs), seconds))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._closed = True
        self._queue.shutdown(wait=False, cancel_futures=cancel_futures)
        self._kill()
        self._queue.shutdown(wait)

    def _start(self) -> Executor:
        with self._lock:
            if self._closed:
                raise RuntimeError("the worker has been shut down")
            self._process = self._process or loky.ProcessPoolExecutor(
                1,
                timeout=IDLE_SECONDS,
                initializer=prepare,
                initargs=(self._niceness, os.getpid(), find_spec("pyarrow") is not None),
                env=WORKER_ENVIRONMENT,
            )
            process: Executor = self._process
            return process

    def _await(self, running: Future[Result], seconds: float) -> Result:
        try:
            return running.result(seconds)
        except Exception:
            self._kill()
            raise

    def _kill(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process is not None:
            process.shutdown(kill_workers=True)


class Line(Executor):
    """The jobs that wait for a worker. Each holds a model and its steps, so there is room for only a few."""

    def __init__(self, worker: Executor, room: int) -> None:
        self._worker, self._room = worker, room
        self._jobs: list[Future[Any]] = []

    def submit(
        self, job: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        future = self._worker.submit(job, *args, **kwargs)
        self._jobs.append(future)
        future.add_done_callback(self._jobs.remove)
        return future

    def blocked_by(self) -> Future[Any] | None:
        """The job that has to end before there is room for another."""
        jobs = list(self._jobs)
        return jobs[0] if len(jobs) >= self._room else None

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._worker.shutdown(wait, cancel_futures=cancel_futures)


class Workers:
    """Two of them, so that training never holds up a forecast."""

    def __init__(self, forecasting: Executor, training: Executor) -> None:
        # A forecast is made ready while others run, so that its worker never stands idle.
        self.forecasting, self.training = Line(forecasting, room=3), Line(training, room=1)

    @classmethod
    def inline(cls) -> "Workers":
        return cls(Inline(), Inline())

    @classmethod
    def spawned(cls) -> "Workers":
        return cls(Worker(FORECAST_TIMEOUT_SECONDS, niceness=5), Worker(training_seconds, niceness=10))

    def shutdown(self) -> None:
        self.forecasting.shutdown()
        self.training.shutdown()


def why_failed(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return "it took too long"
    if isinstance(error, MemoryError | loky.BrokenProcessPool):
        return "its process died, most likely for want of memory"
    return f"an error ({type(error).__name__}), which the log shows"
