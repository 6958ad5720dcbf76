"""Run pieces on a split, in a pool's processes."""

import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, NamedTuple

from loadvane.fleet.pool import Pool
from loadvane_models.experiments.piece import Piece
from loadvane_models.experiments.split import Split


class Timed(NamedTuple):
    outcome: Any
    seconds: float


Submit = Callable[[Piece[Any]], Future[Timed]]


@contextmanager
def bench(split: Split, pool: Pool, jobs: int) -> Iterator[Submit]:
    """Leaving it stops whatever is still running."""
    packed = pickle.dumps(split)
    with pool.batch(jobs) as submit:
        yield lambda piece: submit(partial(_run, packed, piece))


def _run(packed: bytes, piece: Piece[Any]) -> Timed:
    split, began = _unpacked(packed), time.perf_counter()
    return Timed(piece.run(split), time.perf_counter() - began)


@lru_cache(maxsize=4)
def _unpacked(packed: bytes) -> Split:
    """A split keeps the features that it has worked out, for the next piece in this process."""
    split: Split = pickle.loads(packed)
    return split
