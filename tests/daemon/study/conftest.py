from contextlib import contextmanager

import pytest
from typer.testing import CliRunner

from loadvane.cli import app
from loadvane.study.bench import Timed
from loadvane.worker.pool import Inline


@pytest.fixture(scope="session")
def command():
    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return run


@pytest.fixture(scope="session")
def bench_here():
    """A bench in this process, which spares each test a worker's imports. `run` stands in for a piece's."""

    def make(run=lambda piece, split: piece.run(split)):
        @contextmanager
        def bench(split, pool, jobs):
            yield lambda piece: Inline().submit(lambda: Timed(run(piece, split), 0.5))

        return bench

    return make
