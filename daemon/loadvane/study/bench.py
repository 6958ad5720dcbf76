"""Worker processes that each hold the split, and run pieces on it."""

import os
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import loky

from loadvane.study.subject import StudyError
from loadvane.worker.pool import WORKER_ENVIRONMENT
from loadvane_models.experiments.piece import Piece
from loadvane_models.experiments.split import Split

_split: Split  # in a worker


class Timed(NamedTuple):
    outcome: Any
    seconds: float


Submit = Callable[[Piece[Any]], Future[Timed]]


@contextmanager
def bench(split: Split, jobs: int, niceness: int = 0) -> Iterator[Submit]:
    """Leaving it stops whatever is still running."""
    # The timeout ends workers that were left behind by a killed study.
    workers = loky.ProcessPoolExecutor(
        jobs, timeout=60, initializer=_begin, initargs=(split, niceness), env=WORKER_ENVIRONMENT
    )
    # loky takes a worker's late imports for a leak. It replaces the worker, and no piece is lost.
    warnings.filterwarnings("ignore", "A worker ", UserWarning, "loky")
    try:
        yield partial(workers.submit, _run)
    except BrokenExecutor:
        raise StudyError("A worker process died, perhaps for lack of memory. Try fewer --jobs.") from None
    finally:
        workers.shutdown(kill_workers=True)


def _begin(split: Split, niceness: int) -> None:
    global _split
    _split = split
    os.nice(niceness)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the study stops its workers itself


def _run(piece: Piece[Any]) -> Timed:
    began = time.perf_counter()
    return Timed(piece.run(_split), time.perf_counter() - began)
