"""Temporary files that a killed process cannot leave behind for long.

Each command, server and job keeps all of its own in one private folder, and holds a lock on that folder. The
system releases the lock however the process ends, so an unlocked folder is abandoned.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_PREFIX = ".tagvote-"


@contextmanager
def as_temporary_folder(data: Path) -> Iterator[None]:
    """Meanwhile, `tempfile` uses a new folder inside the data folder, for libraries too."""
    sweep(data)
    usual, owner = tempfile.tempdir, os.getpid()
    with ExitStack() as held:
        with _locked(data, fcntl.LOCK_SH):  # so that no sweep comes between making and locking
            tempfile.tempdir = folder = tempfile.mkdtemp(prefix=_PREFIX, dir=data)
            held.enter_context(_locked(Path(folder), fcntl.LOCK_EX))
        try:
            yield
        finally:
            tempfile.tempdir = usual
            if os.getpid() == owner:  # Gunicorn's forks leave by this way too.
                shutil.rmtree(folder, ignore_errors=True)


def sweep(data: Path) -> None:
    for folder in data.glob(_PREFIX + "[a-z0-9_]" * 8):  # as `mkdtemp` names them
        with suppress(OSError), _locked(data, fcntl.LOCK_EX), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, mode)
        yield
    finally:
        os.close(handle)
