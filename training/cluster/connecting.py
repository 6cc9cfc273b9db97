"""A Dask client: of a cluster on this machine that lasts as long as the work, or of an existing one."""

import asyncio
import gc
import logging
import os
import signal
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from multiprocessing import resource_tracker
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from labeling.errors import InputError
from training.cluster.running import clear_abandoned
from training.cores import usable_cores

if TYPE_CHECKING:
    from distributed import Client

WAIT_SECONDS = 10
_LOCAL = {
    # Dask always listens for HTTP, which has no keys. Without routes it has nothing to show.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    # With Dask's setting, each array's memory goes back to the system and has to be fetched again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 256 << 20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 << 20,
    # A thread's own arena would give it back whatever those two say, and so would Arrow's own allocator.
    "distributed.nanny.pre-spawn-environ.MALLOC_ARENA_MAX": 1,
    "distributed.nanny.pre-spawn-environ.ARROW_DEFAULT_MEMORY_POOL": "system",
}


def is_installed() -> bool:
    return all(map(find_spec, ("distributed", "cryptography")))


def require_dask() -> None:
    if not is_installed():
        raise InputError("This needs Dask. Install it with: pip install '.[dask]'")


@contextmanager
def connected(
    scheduler: str | None = None, workers: int | None = None, folder: Path | None = None
) -> Iterator["Client"]:
    """Without `scheduler`, a process for each core, or `workers` of them. Workers must see `folder`."""
    require_dask()
    if scheduler and workers:
        raise InputError("An existing cluster has its own workers. Leave out their number (--workers).")
    with _quiet(), _joined(scheduler, folder) if scheduler else _local(workers or usable_cores()) as client:
        yield client


@contextmanager
def _quiet() -> Iterator[None]:
    """What goes wrong is raised. Dask's own log would add pages on a lost worker, which does no harm."""
    import dask
    import distributed

    logs = [logging.getLogger(name) for name in (distributed.__name__, "distributed.client")]
    with ExitStack() as stack, dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}):
        for log in logs:
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL + 1)
        yield


@contextmanager
def _local(workers: int) -> Iterator["Client"]:
    import dask
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        stack.callback(_restore, dict(os.environ))
        scratch = stack.enter_context(TemporaryDirectory(prefix="tagvote-", ignore_cleanup_errors=True))
        stack.enter_context(dask.config.set(_LOCAL | {"temporary-directory": scratch}))
        with _deaf_to_ctrl_c():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                # A scheduler runs whatever it is sent, so only the holder of these new keys may connect.
                security=True,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                # The size of a part bounds memory. A limit would only make a worker pause for good.
                memory_limit=0,
                silence_logs=logging.CRITICAL + 1,
                env={"TMPDIR": scratch},
            )
            stack.enter_context(cluster)
            stack.callback(cluster.sync, _dismiss, list(cluster.workers.values()))
        client = stack.enter_context(Client(cluster, set_as_default=False))
        # A column of lists would set off a search of all objects for cycles in every batch.
        client.run(gc.set_threshold, 100_000, on_error="ignore")
        yield client


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """So are the threads and processes that start meanwhile, for good. This process stops them in order."""
    resource_tracker.ensure_running()  # Starting it would lift the block.
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


async def _dismiss(nannies: list[Any]) -> None:
    """Dask would wait five seconds for a part that nobody wants any more."""
    await asyncio.gather(*(nanny.close(timeout=1) for nanny in nannies), return_exceptions=True)


def _restore(environment: dict[str, str]) -> None:
    """Dask sets its workers' variables, such as one thread each, in this process too."""
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment)


@contextmanager
def _joined(address: str, folder: Path | None) -> Iterator["Client"]:
    from distributed import Client
    from distributed.versions import VersionMismatchWarning

    try:
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            client = Client(address, timeout=WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: {error}. An address looks like tcp://host:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The scheduler at {address} has no workers. Start some with `dask worker`."
            ) from None
        _check(client, str(folder.resolve()) if folder else None)
        clear_abandoned(client)
        yield client


def _check(client: "Client", folder: str | None) -> None:
    # Defined here, it is sent whole, and so runs where Tagvote is missing.
    def look() -> dict[str, Any]:
        import os
        from importlib import metadata

        found = {
            name: next(iter(metadata.distributions(name=name)), None) for name in ("tagvote", "distributed")
        }
        sees = not folder or os.access(folder, os.R_OK | os.X_OK)
        return {"sees": sees} | {name: each and each.version for name, each in found.items()}

    workers = {f"The worker at {address}": found for address, found in client.run(look).items()}
    for who, found in {"The scheduler": client.run_on_scheduler(look), **workers}.items():
        for name, title in (("tagvote", "Tagvote"), ("distributed", "Dask")):
            if found[name] != version(name):
                has = f"has {title} {found[name]}" if found[name] else f"lacks {title}"
                raise InputError(f"{who} {has}. Install version {version(name)} there, as on this machine.")
        if who in workers and not found["sees"]:
            raise InputError(f"{who} cannot read {folder}. Every worker needs the folder at this same path.")
