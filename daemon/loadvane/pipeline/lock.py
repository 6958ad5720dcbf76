"""Only the holder of this lock may write steps, state, forecasts and alarms."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from loadvane.errors import StateError


class InUseError(StateError):
    """Another process holds the state folder."""


@contextmanager
def exclusive(state_dir: Path, patience_seconds: float = 0) -> Iterator[None]:
    lock = FileLock(state_dir / "lock", mode=0o600)
    try:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(patience_seconds)
    except Timeout:
        raise InUseError(f"Another loadvane is using {state_dir}. Stop it first.") from None
    except OSError as error:
        raise StateError(
            f"Cannot use {state_dir}: {error.strerror}. Check state_dir, and which user you are."
        ) from None
    try:
        yield
    finally:
        lock.release()
