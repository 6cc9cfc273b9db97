"""Real `tagvote` processes on loopback, each in a process group of its own."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import requests


def wait_for(condition, seconds=60, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}."
        time.sleep(0.05)
    return result


class Process:
    def __init__(self, installation, *arguments):
        self.installation, self.arguments = installation, arguments

    def __enter__(self):
        self.folder = tempfile.TemporaryDirectory()
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self.folder.cleanup()

    @property
    def output(self):
        return Path(self.folder.name, "output").read_text()

    def start(self):
        with Path(self.folder.name, "output").open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "webapp", *map(str, self.arguments)],
                env=os.environ | self.installation.as_environment(),
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def kill(self):
        """SIGKILL the whole family, as a power cut would."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Server(Process):
    """`tagvote serve` on a free port. After `kill`, `start` brings it back on the same one."""

    def __init__(self, installation, *options, command="serve"):
        super().__init__(installation, command, *options, "--port", 0)

    def start(self):
        super().start()
        self.url = wait_for(self._address, what="the server's address")
        self.arguments = (*self.arguments[:-1], self.url.rpartition(":")[2])
        requests.get(f"{self.url}/healthz", timeout=60).raise_for_status()

    def _address(self):
        assert self.process.poll() is None, self.output
        found = re.search(r"Tagvote is at (http://127\.0\.0\.1:\d+)", self.output)
        return found and found[1]
