"""Lets bulk work wait for clicks on this machine. A shared file lock shows that one is under way."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Bounded, so that bulk work still advances when clicks never stop.
PATIENCE_SECONDS = 0.5


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    handle = os.open(f"{folder}/waiting.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        yield handle
    finally:
        os.close(handle)


@contextmanager
def urgent(folder: Path) -> Iterator[None]:
    with _opened(folder) as handle:
        fcntl.flock(handle, fcntl.LOCK_SH)
        yield


def let_urgent_work_pass(folder: Path, pause: float = 0.002, most: float = PATIENCE_SECONDS) -> None:
    """Pause again and again, for as long as some is under way at each look."""
    deadline = time.monotonic() + most
    with _opened(folder) as handle:
        while time.monotonic() < deadline:
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(pause)
            else:
                return
