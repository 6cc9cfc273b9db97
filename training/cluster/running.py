"""Runs one function over many parts on a cluster. The function, with its model, goes to each worker once."""

import asyncio
import gc
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

from labeling.errors import InputError

if TYPE_CHECKING:
    from distributed import Client, Future

    from training.recipe import Recipe

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_PREFIX = "tagvote-"
_RETRIES = 2
_AHEAD = 4  # parts for each of the cluster's threads
_TICK_SECONDS = 0.5
_SECONDS_WITHOUT_WORKERS = 300
_LOST = "The connection to the scheduler was lost. Try again when it is back."


@dataclass(frozen=True)
class StoredModel:
    """A model as `dump_model` wrote it. `quick` asks for the form without the encoder."""

    stored: bytes
    quick: bool = False

    @cached_property
    def recipe(self) -> "Recipe":
        from training.storage import load_model

        recipe = load_model(self.stored)
        return recipe.quick() if self.quick else recipe

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredModel, (self.stored, self.quick)


def run(
    client: "Client",
    function: Callable[[Piece], Result],
    parts: Iterable[Piece],
    progress: Callable[[float], None] = lambda share: None,
) -> Iterator[tuple[Piece, Result]]:
    """Each part with its result, in the order given, so sums are the same whichever worker did what.

    `function` must be importable, or a `partial` or instance of what is. Each thread of a worker keeps one
    copy of it. It may be run twice for a part. Only a few parts are taken and held at a time.
    `progress` gets the share of the parts that is done, at least every second, and may raise to cancel.
    """
    from distributed import KilledWorker
    from distributed.client import FutureCancelledError
    from distributed.comm import CommClosedError

    from training.cluster.plugin import Sent

    name, total = f"{_PREFIX}{client.id}-{uuid4().hex}", len(parts) if isinstance(parts, Sized) else 0
    numbered, done = enumerate(parts), 0
    waiting: deque[tuple[Piece, Future]] = deque()
    client.register_plugin(Sent(pickle.dumps(function)), name=name)
    try:
        while True:
            room = _AHEAD * max(_threads(client), 1) - len(waiting)
            for number, part in islice(numbered, max(room, 0)):
                options = {"key": f"{name}-{number}", "priority": -number, "retries": _RETRIES}
                # As bytes, or Dask would search the part for tasks.
                waiting.append((part, client.submit(_call, name, pickle.dumps(part), **options)))
            if not waiting:
                return
            result = _awaited(client, waiting[0][1], lambda done=done: progress(total and done / total))
            done += 1
            yield waiting.popleft()[0], result
    except KilledWorker as error:
        raise InputError("Several workers died on the same rows. They may have too little memory.") from error
    except (CommClosedError, FutureCancelledError) as error:
        raise InputError(_LOST) from error
    finally:
        with suppress(OSError, RuntimeError):  # The scheduler may be what went wrong.
            if client.status == "running":
                client.cancel([future for _, future in waiting])
                client.unregister_worker_plugin(name)


def clear_abandoned(client: "Client") -> None:
    """A command that was killed leaves its function, with its model, on a cluster that outlives it."""
    for name in client.run_on_scheduler(_abandoned):
        with suppress(ValueError, KeyError):  # Another command has just done it.
            client.unregister_worker_plugin(name)


def _abandoned(dask_scheduler: Any) -> list[str]:
    living = tuple(f"{_PREFIX}{client}-" for client in dask_scheduler.clients)
    ours = (name for name in dask_scheduler.worker_plugins if name.startswith(_PREFIX))
    return [name for name in ours if not name.startswith(living)]


def _threads(client: "Client") -> int:
    try:
        return sum(client.nthreads().values())
    except (OSError, RuntimeError, AttributeError) as error:  # The last two come from a client that gave up.
        raise InputError(_LOST) from error


def _awaited(client: "Client", future: "Future", tick: Callable[..., None]) -> Any:
    """Dask's own timeout would break off a transfer, and can leave the client unable to begin another."""

    async def fetch() -> Any:
        return await future

    had_workers = time.monotonic()
    loop: Any = client.loop
    fetching = asyncio.run_coroutine_threadsafe(fetch(), loop.asyncio_loop)
    tick()
    while not wait([fetching], _TICK_SECONDS).done:
        tick()
        if _threads(client):
            had_workers = time.monotonic()
        elif time.monotonic() > had_workers + _SECONDS_WITHOUT_WORKERS:
            raise InputError("The cluster has lost all its workers, and none came back.")
    return fetching.result()


def _call(name: str, part: bytes) -> Any:
    from distributed import get_worker

    gc.collect(1)  # Earlier parts' readers refer to themselves, and would pile up with all that they hold.
    sent: Any = get_worker().plugins[name]
    if (thread := threading.get_ident()) not in sent.copies:
        sent.copies[thread] = pickle.loads(sent.function)
    return sent.copies[thread](pickle.loads(part))
