"""Keep the resident process small."""

import ctypes
import platform
import sys

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # of mallopt(3)


def economise() -> None:
    """Call it before pandas is imported, and before any thread is started."""
    # pandas and pint load these if they are installed, but only files, workers and fleets need them.
    for unneeded in ("pyarrow", "scipy", "dask"):
        sys.modules.setdefault(unneeded, None)  # type: ignore[arg-type]
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        # Otherwise each thread has a heap of its own, which stays as large as its busiest moment made it.
        libc.mallopt(_M_ARENA_MAX, 1)
        libc.mallopt(_M_MMAP_THRESHOLD, 128 * 1024)
