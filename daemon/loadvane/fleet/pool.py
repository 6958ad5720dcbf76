"""The one way in which backtests, studies and tuning run their jobs, wherever that is."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from importlib.util import find_spec
from threading import Semaphore
from typing import Any, Protocol, TypeVar
from uuid import uuid4

from loky import cpu_count

from loadvane.fleet.processes import FleetError, Processes, StoppedError

Result = TypeVar("Result")


class Place(Protocol):
    def run(self, batch: str, job: bytes) -> bytes: ...

    def stop(self, batch: str) -> None: ...

    def close(self) -> None: ...


class Submit(Protocol):
    def __call__(self, job: Callable[[], Result], /) -> Future[Result]: ...


class Pool:
    """A job carries all that it needs, and returns all that it makes: it may run beside another disk."""

    def __init__(self, place: Place, width: int) -> None:
        self.width, self._place, self._slots = width, place, Semaphore(width)
        self._batches: set[str] = set()
        self._is_stopped = False

    @contextmanager
    def batch(self, width: int | None = None) -> Iterator[Submit]:
        """Leaving it stops those of its jobs that have not finished. Several threads may each have one."""
        name, submitted = uuid4().hex, list[Future[Any]]()

        def submit(job: Callable[[], Result]) -> Future[Result]:
            submitted.append(future := threads.submit(self._run, name, job))
            return future

        self._batches.add(name)
        with ThreadPoolExecutor(width or self.width) as threads:
            try:
                yield submit
            finally:
                self._batches.remove(name)
                if not all(future.done() for future in submitted):
                    self._place.stop(name)

    def run(self, job: Callable[[], Result]) -> Result:
        with self.batch() as submit:
            return submit(job).result()

    def stop(self) -> None:
        """Make every job fail at once, now and from now on."""
        self._is_stopped = True
        for name in self._batches.copy():
            self._place.stop(name)

    def _run(self, batch: str, job: Callable[[], Result]) -> Result:
        with self._slots:
            if self._is_stopped or batch not in self._batches:
                raise StoppedError
            result: Result | FleetError = pickle.loads(self._place.run(batch, pickle.dumps(job)))
        if isinstance(result, FleetError):
            raise result
        return result


@contextmanager
def open_pool(jobs: int | None, address: str | None, niceness: int = 0) -> Iterator[Pool]:
    """On the cluster at `address`, or else on this computer. By default a job runs on each core."""
    place: Place
    if address is None:
        place, cores = Processes(niceness), cpu_count()
    elif not address.strip():
        raise FleetError("--cluster is empty. Give a Dask scheduler's address, such as tcp://10.0.0.5:8786.")
    elif not find_spec("distributed"):
        raise FleetError("--cluster needs Dask. Install it with: pip install 'loadvane[fleet]'")
    else:
        from loadvane.fleet.cluster import Cluster

        place = cluster = Cluster(address)
        cores = cluster.threads
    with closing(place):
        yield Pool(place, jobs or cores)
