"""The state folder, which belongs to one user and is closed to all others."""

import os
import stat
from contextlib import suppress
from pathlib import Path

DATABASE = "loadvane.db"
DATABASE_FILES = (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm")
SUBFOLDERS = ("models", "excluded")
RESERVE = "reserve"
_OWN_NAMES = {*DATABASE_FILES, *SUBFOLDERS, RESERVE, "lock", "lost+found"}
_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def make_state_folder(state_dir: Path) -> None:
    state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    mode = state_dir.stat().st_mode
    # A folder that is shared with other things, such as /tmp, stays as it is. What we put in it is private.
    if mode & _OTHERS and not mode & stat.S_ISVTX and {p.name for p in state_dir.iterdir()} <= _OWN_NAMES:
        with suppress(PermissionError):  # it may be a mount point of root's
            state_dir.chmod(mode & ~_OTHERS)


def keep_private(path: Path) -> None:
    """Close a file or folder to others. Root also gives it to the owner of its folder: the service's user."""
    with suppress(FileNotFoundError, PermissionError):
        own = path.lstat()
        if own.st_mode & _OTHERS and not stat.S_ISLNK(own.st_mode):
            path.chmod(own.st_mode & ~_OTHERS)
        if os.geteuid() == 0 == own.st_uid and (folder := path.parent.stat()).st_uid != 0:
            os.lchown(path, folder.st_uid, folder.st_gid)


def private_folder(path: Path) -> Path:
    """Make a subfolder, unless it is there."""
    path.mkdir(mode=0o700, exist_ok=True)
    keep_private(path)
    return path
