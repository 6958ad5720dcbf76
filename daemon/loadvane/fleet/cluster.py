"""A Dask cluster, whose workers each run jobs as this computer would."""

import asyncio
import logging
import multiprocessing
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from distributed import Client, KilledWorker, Security, get_worker, rpc
from distributed.client import FutureCancelledError

from loadvane.fleet.processes import FleetError, Processes

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 60  # long enough for a worker to start, or to start again
LOOK_SECONDS = 30

_here = Processes(niceness=0)  # on a worker


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        self._running: dict[Any, str] = {}  # each task's batch
        self._deserted_since: float | None = None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its failures reach us as exceptions
        warnings.filterwarnings("ignore", "Sending large graph")  # the readings have no other way to travel
        if objection := asyncio.run(_objection_to(address)):
            raise FleetError(
                f"Cannot use the Dask scheduler at {address}: {objection}. "
                "Give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786."
            )
        self._client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        try:
            while not (threads := self._count_threads()):
                time.sleep(0.5)
            self.threads = threads
            self._check_versions()
        except BaseException:
            self.close()
            raise

    def run(self, batch: str, job: bytes) -> bytes:
        if self._deserted_since is not None:
            self._count_threads()  # or each of the remaining sites would wait in its turn
        task = self._ask(self._client.submit, _run_here, batch, job, pure=False)
        self._running[task] = batch
        try:
            while True:
                with suppress(TimeoutError):
                    return bytes(task.result(LOOK_SECONDS))
                self._count_threads()
        except KilledWorker as error:
            raise FleetError(
                f"Each Dask worker that was given it died; the last was {error.last_worker.address}."
            ) from None
        except FutureCancelledError:
            raise self._lost() from None
        finally:
            del self._running[task]

    def stop(self, batch: str) -> None:
        """Dask can withdraw a task that waits, but not stop one that runs."""
        with suppress(FleetError):
            self._ask(self._client.run, _stop_here, batch, on_error="ignore")
            self._ask(
                self._client.cancel, [task for task, own in self._running.copy().items() if own == batch]
            )

    def close(self) -> None:
        self._client.close()

    def _count_threads(self) -> int:
        """Dask itself would wait for a worker for ever."""
        threads, now = int(sum(self._ask(self._client.nthreads).values())), time.monotonic()
        since = self._deserted_since = None if threads else self._deserted_since or now
        if since is not None and now - since >= WORKERLESS_SECONDS:
            raise FleetError(f"The Dask cluster has no workers. Start some with: dask worker {self._address}")
        return threads

    def _check_versions(self) -> None:
        ours = version("loadvane")
        found = self._ask(self._client.run, version, "loadvane", on_error="return")
        try:
            found[self._address] = self._client.run_on_scheduler(version, "loadvane")
        except PackageNotFoundError as error:
            found[self._address] = error
        for place, theirs in found.items():
            if theirs != ours:
                has = f"loadvane {theirs}" if isinstance(theirs, str) else "no loadvane"
                raise FleetError(f"Dask at {place} has {has}. Install 'loadvane[fleet]=={ours}' there.")

    def _ask(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self._client.status != "running":
            raise self._lost()
        try:
            return method(*args, **kwargs)
        except OSError:
            raise self._lost() from None

    def _lost(self) -> FleetError:
        return FleetError(f"The Dask scheduler at {self._address} stopped answering.")


async def _objection_to(address: str) -> str | None:
    """A client would wait for ever on another kind of server, and after any failure it holds up the exit."""
    try:
        security = Security().get_connection_args("client")
        async with asyncio.timeout(CONNECT_SECONDS), rpc(address, connection_args=security) as server:
            kind = (await server.identity())["type"]
    except OSError:
        return "it does not answer as one"
    except Exception as error:  # Dask has no class for a wrong address
        return str(error).rstrip(".")
    return None if kind == "Scheduler" else f"that is a {kind.lower()}"


def _run_here(batch: str, job: bytes) -> bytes:
    # Dask marks its workers as daemons, which Python allows no children, lest they be orphaned. Ours end
    # with their parent.
    multiprocessing.current_process().daemon = False
    return _here.run(batch, job, get_worker().local_directory)


def _stop_here(batch: str) -> None:
    _here.stop(batch)
