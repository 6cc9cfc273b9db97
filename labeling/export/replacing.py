"""Writes a file so that it appears in one step, by way of a partial file beside it.

The writer holds a lock on the partial file, and the system releases that however the process ends. So an
unlocked one was left by a kill, and the next writer in that folder deletes it.
"""

import fcntl
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_ENDING = ".tagvote.partial"


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """A failure halfway leaves an earlier file of that name as it was."""
    _sweep(path.parent)
    partial = path.with_name(f".{secrets.token_hex(4)}{_ENDING}")
    with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        try:
            with suppress(OSError):  # Where a disk has no locks, no sweep gets one either.
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def _sweep(folder: Path) -> None:
    for partial in folder.glob(f".*{_ENDING}"):
        with suppress(OSError), partial.open("r+b") as file:
            # An empty one may be new, and about to be locked.
            if (facts := partial.stat()).st_size or facts.st_mtime < time.time() - 60:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                partial.unlink()
