"""Makes a long download in a process of its own, so that the web process only passes bytes on.

The pipe carries pickles, but only between this process and its own child.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator
from typing import Any

from labeling.errors import InputError
from webapp.db.database import give_way_to_clicks, settings
from webapp.installation import opened_installation
from webapp.runner.execution import NICENESS


def blocks_of(produce: Callable[..., Iterator[bytes]], *arguments: Any) -> Generator[bytes, None, None]:
    """What `produce(app, *arguments)` yields. Its refusals are raised here."""
    command = [sys.executable, "-P", "-m", __name__]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | settings().as_environment(), **pipes) as child:
        assert child.stdin and child.stdout
        try:
            os.setpriority(os.PRIO_PROCESS, child.pid, os.nice(0) + NICENESS)  # before it loads anything
            child.stdin.write(pickle.dumps((produce, arguments)))
            child.stdin.close()
            # If the child dies, this fails, and the download does not look complete.
            while isinstance(message := pickle.load(child.stdout), bytes):
                yield message
        finally:
            child.kill()
    if message:
        raise message


def _produce_for_parent() -> None:
    produce, arguments = pickle.load(sys.stdin.buffer)
    refusal = None
    try:
        with opened_installation() as app:
            give_way_to_clicks()
            for block in produce(app, *arguments):
                pickle.dump(bytes(block), sys.stdout.buffer)
    except InputError as error:
        refusal = error
    pickle.dump(refusal, sys.stdout.buffer)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    _produce_for_parent()
