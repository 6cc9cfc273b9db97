"""Runs gunicorn and a job worker under one supervisor.

The app is loaded once and then forked, so the processes start quickly and share most of their memory.
"""

import logging
import os
import resource
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter

from labeling.errors import InputError
from webapp import scratch
from webapp.accounts import account_links
from webapp.address import base_url
from webapp.db import erasing, server_facts
from webapp.db.database import threads_for
from webapp.installation import close_installation, open_installation
from webapp.runner import worker
from webapp.web.app import create_app
from webapp.web.web_process import WebProcess

log = logging.getLogger(__name__)

CONNECTIONS = 2000


def setup_greeting() -> str:
    path = account_links.setup_path()
    return f"Create the first administrator with this one-time link:\n  {base_url()}{path}" if path else ""


def serve(
    host: str,
    port: int,
    processes: int = 2,
    with_worker: bool = True,
    greeting: Callable[[], str] = setup_greeting,
) -> None:
    """Serve until stopped. `greeting` runs with the data open, and its text goes to the console."""
    _start_logging()
    _allow_open_files(2 * CONNECTIONS)
    listener = _listen(host, port)
    app = create_app()
    shown_host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    with app.app_context():
        server_facts.put("address", f"http://{shown_host}:{listener.getsockname()[1]}")
        print(f"Tagvote is at {base_url()} (Ctrl+C stops it).\n{greeting()}".strip(), flush=True)
    close_installation(app)
    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": processes,
        "worker_class": WebProcess,
        "threads": threads_for(app.config["SETTINGS"]),
        "worker_connections": CONNECTIONS,
        "keepalive": 75,
        "timeout": 120,
        "graceful_timeout": 10,
        "loglevel": "warning",
        # Forwarded headers are the app's to judge, by TAGVOTE_PROXIES.
        "forwarded_allow_ips": "",
        "control_socket_disable": True,
    }
    with _until_stopped(app):
        _Supervisor(_Web(app, options), app if with_worker else None).run()


def work_alone() -> None:
    _start_logging()
    app = open_installation()
    print("The worker is waiting for jobs (Ctrl+C stops it).", flush=True)
    with _until_stopped(app):
        worker.work(app)


@contextmanager
def _until_stopped(app: Flask) -> Iterator[None]:
    """After a clean stop the database file holds everything, and no temporary file is left."""
    owner, data = os.getpid(), app.config["SETTINGS"].data
    try:
        with scratch.as_temporary_folder(data):
            yield
    finally:
        if os.getpid() == owner:  # Gunicorn's forks leave by this way too.
            scratch.sweep(data)
            with app.app_context():
                erasing.wipe(stopping=True)
            close_installation(app)


def _start_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")


def _allow_open_files(wanted: int) -> None:
    """Each open page keeps a connection, and a shell often allows only 256 or 1,024."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(max(allowed, wanted), most), most))


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. Try another --host or --port."
        ) from None


class _Web(BaseApplication):
    def __init__(self, app: Flask, options: dict[str, Any]) -> None:
        self.app, self.options = app, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            if name in self.cfg.settings:
                self.cfg.set(name, value)

    def load(self) -> Flask:
        return self.app


class _Supervisor(Arbiter):
    """Gunicorn's supervisor, which here also keeps one job worker alive."""

    def __init__(self, web: _Web, worker_app: Flask | None) -> None:
        super().__init__(web)
        self.worker_app = worker_app
        self.job_worker: int | None = None

    def manage_workers(self) -> None:
        super().manage_workers()
        if self.worker_app and not self._signal_job_worker(0):
            self.job_worker = os.fork()
            if self.job_worker == 0:
                self._become_job_worker(self.worker_app)

    def stop(self, graceful: bool = True) -> None:
        self._signal_job_worker(signal.SIGTERM)
        super().stop(graceful)
        deadline = time.monotonic() + self.cfg.graceful_timeout
        while self._signal_job_worker(0) and time.monotonic() < deadline:
            self.reap_workers()
            time.sleep(0.02)
        self._signal_job_worker(signal.SIGKILL)

    def _signal_job_worker(self, number: int) -> bool:
        with suppress(ProcessLookupError):
            if self.job_worker:
                os.kill(self.job_worker, number)
                return True
        return False

    def _become_job_worker(self, app: Flask) -> NoReturn:
        try:
            for number in (*self.SIGNALS, signal.SIGCHLD):
                signal.signal(number, signal.SIG_DFL)
            for listener in self.LISTENERS:
                listener.sock.close()
            worker.work(app, parent=self.pid)
        except BaseException:
            log.exception("The job worker stopped; it will be started again.")
            time.sleep(1)
        sys.stderr.flush()
        os._exit(0)
