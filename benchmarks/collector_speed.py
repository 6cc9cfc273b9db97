"""Whether a collector keeps up with a stream while people label, and what it costs their clicks.

A real server and worker, and a stand-in for Jetstream on loopback, in a process of its own. Of its made-up
events, a tenth are deletions, and `--matching` of the posts name a candidate. A twentieth of those go again.
"""

import argparse
import multiprocessing
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks import studies
from benchmarks.clicking import Clicker, milliseconds, print_table
from tests.support.jetstream_server import JetstreamServer
from tests.support.processes import Server, wait_for
from webapp.collecting import collectors, deletions, moving
from webapp.db.database import db
from webapp.models import models
from webapp.runner import job_queue

ANNOTATORS = 10


def _stream(pipe, rate, matching, seconds, first):
    """Sends its address, waits for the word, streams, and sends the events' number and end."""
    rng, ours = random.Random(0), []
    texts = (row[-1] for row in studies.tweets(int(rate * seconds) + 1, first))
    with JetstreamServer() as network:
        pipe.send(network.address)
        wait_for(lambda: network.requests)
        pipe.send("subscribed")
        pipe.recv()
        began = time.monotonic()
        for number in range(int(rate * seconds)):
            if number % 20 == 0:
                time.sleep(max(began + number / rate - time.monotonic(), 0))
            text, did = next(texts), f"did:plc:madeup{rng.randrange(10**6)}"
            if number % 10 == 9:
                is_ours = ours and rng.random() < 0.45 * matching
                network.delete(
                    ours.pop(rng.randrange(len(ours)))
                    if is_ours
                    else f"at://{did}/app.bsky.feed.post/3m{number}"
                )
            elif rng.random() < matching:
                ours.append(network.post(text, did))
            else:
                network.post(text.partition(" ")[2], did)
        network.post(f"{studies.CANDIDATES[0]} has the last word n0")
        pipe.send((len(network.events), time.time()))
        pipe.recv()


def _clicks(clickers, seconds):
    """Each annotator clicks twice a second."""

    def label(clicker):
        end, times = time.monotonic() + seconds, []
        while time.monotonic() < end:
            time.sleep(clicker.rng.random())
            times.append(clicker.click())
        return times

    with ThreadPoolExecutor(len(clickers)) as pool:
        times = [each for own in pool.map(label, clickers) for each in own]
    return [len(times), milliseconds(times), milliseconds(times, 99)]


def _longest(project, kind):
    jobs = job_queue.recent(project.id, 100, 0, kind=kind, status="done")
    return f"{len(jobs)}, the longest {max(job.finished_at - job.started_at for job in jobs):.1f} s"


def report(study, rate=2000, matching=0.02, seconds=75):
    pipe, theirs = multiprocessing.Pipe()
    stream = multiprocessing.get_context("spawn").Process(
        target=_stream, args=(theirs, rate, matching, seconds, 3 * study.items), daemon=True
    )
    with studies.opened(study.settings) as project:
        models.change_settings(project, automatic=False)
        with Server(study.settings) as server:
            clickers = [Clicker(server.url, project, f"student{number}") for number in range(ANNOTATORS)]
            _clicks(clickers, 3)
            without = _clicks(clickers, seconds / 2)
            stream.start()
            collector = collectors.save(project, None, True, "bluesky", server=pipe.recv())
            pipe.recv()
            process = psutil.Process(collectors.job_of(collector).pid)
            before = sum(process.cpu_times()[:2])
            pipe.send("go")
            beside = _clicks(clickers, seconds)
            events, ended_at = pipe.recv()
            wait_for(
                lambda: collectors.numbered(project, collector.id).events >= events, 600, "the last event"
            )
            lag, used = collector.heard_at - ended_at, sum(process.cpu_times()[:2]) - before
            print_table(
                [
                    "Events",
                    "A second",
                    "Kept",
                    "Deleted",
                    "Behind at the end, s",
                    "Share of a core",
                    "Events a CPU second",
                    "MB",
                ],
                [
                    [
                        events,
                        rate,
                        collector.posts,
                        collector.deleted,
                        lag,
                        f"{used / seconds:.0%}",
                        events / used,
                        process.memory_info().rss / 1e6,
                    ]
                ],
            )
            print_table(
                ["Moves", "Erasures"], [[_longest(project, moving.JOB), _longest(project, deletions.JOB)]]
            )
            pipe.send("stop")
            db.session.rollback()
    stream.join()
    print_table(
        [f"{ANNOTATORS} annotators, {study.items:,} items", "Clicks", "p50 ms", "p99 ms"],
        [["Without a collector", *without], ["With it", *beside]],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--rate", type=int, default=2000, help="events a second")
    parser.add_argument("--matching", type=float, default=0.02, help="the share of posts that are kept")
    parser.add_argument("--seconds", type=float, default=75)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        built = studies.build(Path(folder), given.items, voted=min(given.items // 3, 3000))
        report(built, given.rate, given.matching, given.seconds)
