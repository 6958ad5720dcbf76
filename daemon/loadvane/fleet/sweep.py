"""Do the same work for many sites, of which any may fail."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Generic, NamedTuple, TypeVar

from loadvane.errors import LoadvaneError
from loadvane.fleet.pool import Pool

Result = TypeVar("Result")


class Member(NamedTuple):
    """One site of a fleet."""

    name: str  # unlike any other's
    origin: str  # the file that it comes from
    share: float  # of the whole fleet, for showing progress


class Failure(NamedTuple):
    name: str
    origin: str
    cause: str


Work = Iterable[tuple[Member, Callable[[], Result]]]
OnEnd = Callable[[Member, Result | Failure], None]


class Sweep(Generic[Result]):
    """What has come of the work so far, in the order given. It is still there after Ctrl-C."""

    def __init__(self) -> None:
        self._outcomes: dict[Member, Result | Failure | None] = {}
        self._running: dict[Future[Result], Member] = {}

    @property
    def finished(self) -> dict[Member, Result]:
        ended = self._outcomes.items()
        return {member: own for member, own in ended if own is not None and not isinstance(own, Failure)}

    @property
    def failures(self) -> list[Failure]:
        return [own for own in self._outcomes.values() if isinstance(own, Failure)]

    def run(self, work: Work[Result], pool: Pool, at_once: int, on_end: OnEnd[Result]) -> None:
        """Each site has a thread, which gives its heavy jobs to the pool. `work` is read only just ahead."""
        with ThreadPoolExecutor(at_once) as threads:
            try:
                for member, own in work:
                    self._outcomes[member] = None
                    self._running[threads.submit(own)] = member
                    self._collect(on_end, leave=at_once)
                self._collect(on_end, leave=0)
            except BaseException:
                threads.shutdown(wait=False, cancel_futures=True)
                pool.stop()
                raise

    def _collect(self, on_end: OnEnd[Result], leave: int) -> None:
        while len(self._running) > leave:
            for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                member = self._running.pop(future)
                outcome: Result | Failure
                try:
                    outcome = future.result()
                except Exception as error:
                    outcome = Failure(member.name, member.origin, _cause(error))
                self._outcomes[member] = outcome
                on_end(member, outcome)


def unshown(stage: str, share: float) -> None:
    """For one site's progress, where only the fleet's is shown."""


def _cause(error: Exception) -> str:
    if isinstance(error, LoadvaneError):
        return str(error).encode(errors="replace").decode()  # it may name a file whose name is not UTF-8
    return f"A fault in loadvane itself: {error!r}. Run this site alone to see where."
