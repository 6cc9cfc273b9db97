"""Wait for a service or a disk, while the feed's caller still hears from it every second."""

import random
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

BEAT_SECONDS = 1.0
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1.0, 120.0

Result = TypeVar("Result")


def retry_delay(failures: int) -> float:
    """It is random, so that those whom a server dropped together do not come back together."""
    longest = min(FIRST_RETRY_SECONDS * 2 ** min(failures, 20), LONGEST_RETRY_SECONDS)
    return longest * random.uniform(0.75, 1)


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Unlike an executor's thread, this one does not keep the process from ending."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
