"""The command line. Modules here import only click at the top, so that `--help` is instant."""

import atexit
import gc
import os

from webapp.commands.base import tagvote
from webapp.discovery import modules_of


def main() -> None:
    # A thread for each core makes numpy twice as slow to load, and our matrices are too thin to gain.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # At its usual pace the collector takes a tenth of the time to load libraries, read a file or exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    modules_of("webapp.commands")
    tagvote(prog_name="tagvote")
