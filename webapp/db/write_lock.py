"""Turn-taking for SQLite's one writer.

SQLite makes a blocked writer sleep and retry, so under load an unlucky click waits for seconds. A file lock
wakes it the moment that it may go. A second file shows that somebody is waiting, so that bulk work can yield.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Bounded, so that bulk work still advances when clicks never stop.
PATIENCE_SECONDS = 0.5


@contextmanager
def write_lock(folder: Path, background: bool) -> Iterator[None]:
    waiting = os.open(f"{folder}/waiting.lock", os.O_CREAT | os.O_RDWR, 0o600)
    turn = os.open(f"{folder}/writing.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        if background:
            _let_others_pass(waiting)
        else:
            fcntl.flock(waiting, fcntl.LOCK_SH)
        fcntl.flock(turn, fcntl.LOCK_EX)
        yield
    finally:
        os.close(turn)
        os.close(waiting)


def _let_others_pass(waiting: int) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            fcntl.flock(waiting, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.002)
        else:
            fcntl.flock(waiting, fcntl.LOCK_UN)
            return
