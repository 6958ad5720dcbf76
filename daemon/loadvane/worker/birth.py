"""What a worker's process does before its first job. It runs before pandas is imported."""

import os
import signal
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from threading import Thread


def prepare(niceness: int, parent: int, has_arrow: bool) -> None:
    os.nice(niceness)
    if not has_arrow:  # then the parent could not read results made with it, and it takes 35 MB
        sys.modules["pyarrow"] = None  # type: ignore[assignment]
        import_module("pandas")
        del sys.modules["pyarrow"]  # scikit-learn would take the None for the module
    Thread(target=_exit_with, args=(parent,), daemon=True).start()
    with suppress(OSError):  # when memory runs out, Linux is to kill this and not the daemon
        Path("/proc/self/oom_score_adj").write_text("1000", encoding="ascii")
    # Ctrl-C reaches the whole process group, but it is for the daemon to stop its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _exit_with(parent: int) -> None:
    """A daemon that is killed cannot stop its workers, and training would go on for nobody."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
