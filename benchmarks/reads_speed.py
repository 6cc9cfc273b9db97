"""Times the API's reads just after a vote, and the clicks of somebody who labels meanwhile.

The study is that of `everything_speed`, with a model. Each read is the median of five, over HTTP, in a server
that has served it before. In brackets is the web processes' processor time, which other work changes less.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import requests

from benchmarks import studies
from benchmarks.changing_calls import POLLS
from benchmarks.clicking import Clicker, memory_mb, milliseconds, print_table
from benchmarks.studies import PROJECT
from tests.support.processes import Server, wait_for
from tests.support.site import Site
from webapp.accounts import tokens
from webapp.db.database import db
from webapp.runner import job_queue

READS = (
    *("status", "agreement", "annotators", "review", "goal", "estimates", "estimates?period=week"),
    *("estimates/leads", "estimates/annotators", "estimates/plan", "estimates/charts/time.svg"),
    *("polls/comparison", "polls/correlations", "report"),
)
CLICK_SECONDS = 5


def prepare(folder, items, voted):
    settings = studies.build(folder, items, voted).settings
    (folder / "polls.csv").write_text(POLLS)
    studies.tagvote(settings, "polls", "import", PROJECT, folder / "polls.csv")
    studies.tagvote(settings, "train", PROJECT)
    return settings


def web_processor_time(server):
    """Without the worker, which runs at a lower priority."""
    supervisor = psutil.Process(server.process.pid)
    return sum(
        sum(each.cpu_times()[:2]) for each in supervisor.children() if each.nice() == supervisor.nice()
    )


def measure(settings):
    with studies.opened(settings) as project, Server(settings) as server, requests.Session() as http:
        reader = Site(None).member(project, f"reader{time.time_ns()}", "coordinator")
        http.headers["Authorization"] = f"Bearer {tokens.new_token(reader, 'reader')}"
        clicker = Clicker(server.url, project, "clicker")

        def read(path):
            start = time.perf_counter()
            http.get(f"{server.url}/api/v1/projects/{PROJECT}/{path}").raise_for_status()
            return time.perf_counter() - start

        def after_a_vote(path):
            clicker.click()
            start = web_processor_time(server)
            return read(path), web_processor_time(server) - start

        def clicks():
            end, seconds = time.monotonic() + CLICK_SECONDS, []
            while time.monotonic() < end:
                seconds.append(clicker.click())
                time.sleep(0.02)
            return milliseconds(seconds), milliseconds(seconds, 99)

        def idle_memory():
            wait_for(lambda: time.sleep(3) or db.session.close() or not job_queue.active(), 600)
            return memory_mb([server.process.pid])

        for path in READS * 2:
            read(path)
        before = idle_memory()
        medians = {path: np.median([after_a_vote(path) for _ in range(5)], axis=0) for path in READS}
        times = {f"`{path}`, s": "{:.2f} ({:.2f})".format(*both) for path, both in medians.items()}
        alone = clicks()
        with ThreadPoolExecutor() as pool:
            beside = pool.submit(clicks)
            while not beside.done():
                read("estimates")
        return times | {
            "A click alone, p50 / p99 ms": "{:.1f} / {:.1f}".format(*alone),
            "A click beside reads of estimates": "{:.1f} / {:.1f}".format(*beside.result()),
            "Idle memory before / after, MB (PSS)": f"{before:.0f} / {idle_memory():.0f}",
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[1_000_000])
    parser.add_argument("--voted", type=int, help="Items with three votes each; a third of all unless given.")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        found = [measure(prepare(Path(folder, str(size)), size, arguments.voted)) for size in arguments.items]
    rows = [[name, *(each[name] for each in found)] for name in found[0]]
    print_table(["Just after a vote", *(f"{size:,}" for size in arguments.items)], rows)
