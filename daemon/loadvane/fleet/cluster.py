"""A Dask cluster, whose workers each run jobs as this computer would."""

import logging
import multiprocessing
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from distributed import Client, KilledWorker, get_worker
from distributed.client import FutureCancelledError

from loadvane.fleet.processes import FleetError, Processes

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 60  # long enough for a worker to start, or to start again
_LOOK_SECONDS = 5

_here = Processes(niceness=0)  # on a worker


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its failures reach us as exceptions
        warnings.filterwarnings("ignore", "Sending large graph")  # the readings have no other way to travel
        try:
            self._client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            cause = "It does not answer" if isinstance(error, OSError) else str(error).rstrip(".")
            raise FleetError(
                f"Cannot use the Dask scheduler at {address}. {cause}. "
                "Give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786."
            ) from None
        try:
            self.threads = self._await_workers()
            self._check_versions()
        except BaseException:
            self.close()
            raise

    def run(self, batch: str, job: bytes) -> bytes:
        try:
            running = self._ask(self._client.submit, _run_here, batch, job, pure=False)
            while True:
                with suppress(TimeoutError):
                    return bytes(running.result(_LOOK_SECONDS))
                self._await_workers()
        except KilledWorker as error:
            raise FleetError(
                f"Each Dask worker that was given it died; the last was {error.last_worker.address}."
            ) from None
        except FutureCancelledError:
            raise self._lost() from None

    def stop(self, batch: str) -> None:
        """Dask can withdraw a task that waits, but not stop one that runs."""
        with suppress(FleetError):
            self._ask(self._client.run, _stop_here, batch, on_error="ignore")

    def close(self) -> None:
        self._client.close()

    def _await_workers(self) -> int:
        """Gives the number of their threads."""
        deadline = time.monotonic() + WORKERLESS_SECONDS
        while not (threads := sum(self._ask(self._client.nthreads).values())):
            if time.monotonic() > deadline:
                raise FleetError(
                    f"The Dask cluster has no workers. Start some with: dask worker {self._address}"
                )
            time.sleep(0.5)
        return int(threads)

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


def _run_here(batch: str, job: bytes) -> bytes:
    # Dask marks its workers as daemons, which Python allows no children, lest they be orphaned. Ours end
    # with their parent.
    multiprocessing.current_process().daemon = False
    return _here.run(batch, job, get_worker().local_directory)


def _stop_here(batch: str) -> None:
    _here.stop(batch)
