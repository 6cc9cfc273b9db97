"""Turn-taking for SQLite's one writer.

SQLite makes a blocked writer sleep and retry, so under load an unlucky click waits for seconds. A file lock
wakes it the moment that it may go.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from webapp.db import giving_way


@contextmanager
def write_lock(folder: Path, background: bool) -> Iterator[None]:
    if background:
        giving_way.let_urgent_work_pass(folder)
    with nullcontext() if background else giving_way.urgent(folder):
        turn = os.open(f"{folder}/writing.lock", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(turn, fcntl.LOCK_EX)
            yield
        finally:
            os.close(turn)
