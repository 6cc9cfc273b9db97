"""How a function reaches the workers. It has a file of its own because it imports Dask."""

from typing import Any

from distributed import WorkerPlugin


class Sent(WorkerPlugin):
    """The scheduler hands a plugin to every worker, also to one that replaces a lost one."""

    def __init__(self, function: bytes) -> None:
        self.function = function
        self.copies: dict[int, Any] = {}  # by thread
