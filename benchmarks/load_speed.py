"""A thousand annotators who each vote every five seconds, while an import, a retrain and an export run."""

import argparse
import random
import threading
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

from benchmarks import studies
from benchmarks.clicking import Clicker, milliseconds, print_table
from tests.support.postgres import Cluster
from tests.support.processes import Server
from webapp.members import members

PERIOD = 5.0
LONGEST = 600
# Seconds for the clients' threads to start, so that no click is due before its annotator exists.
GET_READY = 2


def report(study, annotators=1000):
    more = studies.write_tweets(study.folder / "more.csv", study.items // 10, first=study.items)
    with Server(study.settings) as server:
        with studies.opened(study.settings) as project:
            clickers = [Clicker(server.url, project, f"student{number}") for number in range(annotators)]
            headers = {"Authorization": f"Bearer {members.token_for(project, 'boss', 'coordinator')}"}
        for clicker in clickers:
            clicker.call([])
        api = f"{server.url}/api/v1/projects/{studies.PROJECT}"
        began, ended = time.monotonic() + GET_READY, threading.Event()
        times, errors, took = [], [], {}

        def label(clicker):
            due = began + random.random() * PERIOD
            while not ended.wait(max(due - time.monotonic(), 0)) and due < began + LONGEST:
                try:
                    clicker.click()
                except (requests.RequestException, RuntimeError) as error:
                    errors.append(error)
                # From when the click was due, so that a slow answer cannot hide the delay of the next.
                times.append(time.monotonic() - due)
                due += PERIOD

        def follow(started):
            started.raise_for_status()
            job = started.json()
            while job["status"] in ("queued", "running") and time.monotonic() < began + LONGEST:
                time.sleep(1)
                job = requests.get(f"{server.url}/api/v1/jobs/{job['id']}", headers=headers).json()
            return job["status"]

        def download():
            with requests.get(f"{api}/exports/votes?format=csv", headers=headers, stream=True) as reply:
                size = sum(map(len, reply.iter_content(1 << 16)))
            return "done" if reply.ok and size else "failed"

        def time_chore(name, chore):
            time.sleep(max(began - time.monotonic(), 0))
            took[name] = f"{chore()} after {time.monotonic() - began:.0f} s"

        upload = {"files": {"file": (more.name, more.read_bytes())}}
        upload["data"] = {"options": '{"target": "target"}'}
        chores = {
            "Import": lambda: follow(requests.post(f"{api}/imports", headers=headers, **upload)),
            "Retrain": lambda: follow(requests.post(f"{api}/train", headers=headers)),
            "Export": download,
        }
        labelling = [threading.Thread(target=label, args=[clicker]) for clicker in clickers]
        working = [threading.Thread(target=time_chore, args=chore) for chore in chores.items()]
        for thread in labelling + working:
            thread.start()
        for thread in working:
            thread.join()
        ended.set()
        for thread in labelling:
            thread.join()
    print_table(
        ["Database", "Annotators", "Items", "Votes", "p50 ms", "p99 ms", "Errors", *chores],
        [
            ["PostgreSQL" if study.settings.database_url else "SQLite"]
            + [annotators, study.items, len(times), milliseconds(times), milliseconds(times, 99), len(errors)]
            + [took[name] for name in chores]
        ],
    )


def report_both(study, cluster):
    moved = replace(study, settings=studies.on_postgres(study.settings, cluster))
    report(study)
    report(moved)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    with TemporaryDirectory() as folder, Cluster(durable=True) as cluster:
        report_both(studies.build(Path(folder), parser.parse_args().items), cluster)
