"""What does a year of daily additions cost, against one import of the same posts?

    python -m benchmarks.additions_speed [--days 365] [--posts 2740] [--series] [--worker] [--postgres]

Both start from one made-up study with targets, regions, votes, a model in use and an excluded author. Each
import is followed by the job that predicts its items and sets their rates. Start-up is not counted.
With --worker, it is also followed by all that a worker would do unasked, while nobody labels or looks.
"""

import argparse
import csv
import os
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from sqlalchemy import update

from benchmarks import studies
from labeling.corpus.options import Options
from webapp.config import Settings
from webapp.db.database import db, writing
from webapp.db.tables.projects import Project
from webapp.db.tables.server import Job
from webapp.exclusions import exclusions
from webapp.imports import adding, importing
from webapp.models import training
from webapp.runner import execution, job_queue, worker
from webapp.targets import targets

FIRST, VOTED = 3000, 1000
OPTIONS = Options(region="region", author="author")


def write(file: Path, rows: list) -> Path:
    with file.open("w", newline="") as out:
        csv.writer(out).writerows([["id", "time", "region", "author", "text"], *rows])
    return file


def posts(count: int) -> list:
    """One in ten retweets a recent post, and one in a hundred is by the author who is excluded."""
    rows, random = [], np.random.default_rng(0)
    for at, (post, day, region, _, text) in enumerate(studies.tweets(count)):
        if at > FIRST and at % 10 == 9:
            text = f"RT @someone: {rows[at - 1 - int(random.integers(FIRST)) // 10 * 10][-1]}"
        rows.append(
            (post, str(day), region, f"author{random.integers(200_000)}" if at % 100 else "bot", text)
        )
    return rows


def start(folder: Path, rows: list) -> studies.Study:
    settings = Settings(folder / "data")
    studies.tagvote(settings, "new", studies.PROJECT)
    with studies.opened(settings) as project:
        for name in studies.CANDIDATES:
            targets.save(project, None, name, "")
        importing.import_files(project, [write(folder / "first.csv", rows)], OPTIONS)
        votes = studies.write_votes(folder / "votes.csv", 0, 5)
        with votes.open("a", newline="") as out:
            for post, day, region, _, text in rows[:VOTED]:
                label = studies.LABELS[studies.true_label(text)]
                csv.writer(out).writerows(
                    [post, day, region, text.split()[0], text, who, label] for who in "ABC"
                )
        importing.import_files(project, [votes], Options(label="label", annotator="annotator"))
        exclusions.change_now(project, {"authors": ["bot"]}, lambda *_: None)
        training.train_now(project)
    return studies.Study(settings, FIRST, {})


def work_for_a_day() -> None:
    with writing():
        ends = (Job.started_at, Job.finished_at)
        db.session.execute(update(Job).values({each: each - 86_400 for each in ends}))
    while True:
        worker.make_round()
        if not [execution.execute(job.id, raising=True) for job in job_queue.active()]:
            return


def add(project: Project, file: Path, series: bool, with_worker: bool = False) -> list[float]:
    """Seconds on the clock, and of the processor."""
    before = time.perf_counter(), time.process_time()
    if series:
        adding.add(project, [file], "collected", OPTIONS)
    else:
        importing.import_files(project, [file], OPTIONS)
    execution.run_now("rank", project)
    if with_worker:
        work_for_a_day()
    return [time.perf_counter() - before[0], time.process_time() - before[1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--posts", type=int, default=2740, help="a day")
    parser.add_argument("--series", action="store_true", help="add as a collector does")
    parser.add_argument("--worker", action="store_true", help="count a worker's unasked jobs too")
    parser.add_argument(
        "--postgres", action="store_true", help="the database's processor time is not counted"
    )
    arguments = parser.parse_args()
    os.environ["TAGVOTE_ENCODER"] = "off"
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder, rows = Path(name), posts(FIRST + arguments.days * arguments.posts)
        once = start(folder, rows[:FIRST])
        daily, later = studies.copy_of(once, "daily"), iter(rows[FIRST:])
        whole = write(folder / "whole.csv", rows[FIRST:])
        days = [
            write(folder / f"{day}.csv", list(islice(later, arguments.posts)))
            for day in range(arguments.days)
        ]
        del rows, later
        if arguments.postgres:
            from tests.support.postgres import Cluster

            cluster = stack.enter_context(Cluster())
            once, daily = (
                replace(each, settings=studies.on_postgres(each.settings, cluster)) for each in (once, daily)
            )
        with studies.opened(once.settings) as project:
            one = np.array(add(project, whole, False, arguments.worker))
        with studies.opened(daily.settings) as project:
            each = np.array([add(project, day, arguments.series, arguments.worker) for day in days])
    month = max(len(each) // 12, 1)
    print("| Seconds | Clock | Processor |\n|---|--:|--:|")
    for title, (clock, processor) in {
        f"One import of {arguments.days * arguments.posts:,} posts": one,
        f"{arguments.days} additions": each.sum(axis=0),
        "Ratio": each.sum(axis=0) / one,
        "The first addition": each[0],
        "The last addition": each[-1],
        f"Median of the first {month}": np.median(each[:month], axis=0),
        f"Median of the last {month}": np.median(each[-month:], axis=0),
    }.items():
        print(f"| {title} | {clock:.3f} | {processor:.3f} |")


if __name__ == "__main__":
    main()
