"""Only the holder of this lock may write steps, state, forecasts and alarms."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from loadvane.errors import StateError
from loadvane.store.folder import keep_private, make_state_folder


class InUseError(StateError):
    """Another process holds the state folder."""


@contextmanager
def exclusive(state_dir: Path, patience_seconds: float = 0) -> Iterator[None]:
    lock = FileLock(state_dir / "lock", mode=0o600)
    try:
        make_state_folder(state_dir)
        lock.acquire(patience_seconds)
        keep_private(Path(lock.lock_file))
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
