"""Keep the resident process small."""

import ctypes
import platform
import sys

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # of mallopt(3)


def economise() -> None:
    """Call it before pandas is imported, and before any thread is started."""
    # pandas would load Arrow, which only the reading of files needs.
    sys.modules.setdefault("pyarrow", None)  # type: ignore[arg-type]
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        # Otherwise each thread has a heap of its own, which stays as large as its busiest moment made it.
        libc.mallopt(_M_ARENA_MAX, 1)
        libc.mallopt(_M_MMAP_THRESHOLD, 128 * 1024)
