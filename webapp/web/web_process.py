"""Gunicorn's threaded worker, tuned for many short requests."""

import gc
import socket
import sys
from contextlib import suppress
from typing import Any

from gunicorn.util import close_graceful
from gunicorn.workers.gthread import ThreadWorker

from webapp.runner import memory


class WebProcess(ThreadWorker):
    def init_process(self) -> None:
        # A click gives up the interpreter at every statement. Beside a busy thread it would wait 5 ms each
        # time to get it back, with the database locked.
        sys.setswitchinterval(0.0003)
        memory.share_between_threads()
        gc.freeze()  # Or each full collection would stop all clicks while it walks the libraries.
        super().init_process()

    def handle(self, conn: Any) -> Any:
        """Wait here for a client to hang up. Gunicorn would wait in its main loop, and hold up everybody."""
        if not (kept := super().handle(conn)):
            with suppress(OSError):
                close_graceful(conn.sock.dup())
                conn.sock.shutdown(socket.SHUT_RD)
        return kept
