"""Hands a collector made-up batches in place of its feed's, and reads what became of them."""

from contextlib import suppress
from unittest.mock import patch

from sqlalchemy import select

from labeling.collecting import sources
from labeling.corpus.platforms import collected
from webapp.collecting import collectors, following, foreground, overview
from webapp.db.database import db
from webapp.db.schema import all_tables
from webapp.db.tables.corpus import Post
from webapp.runner import job_queue
from webapp.runner.registry import Cancelled

NOWHERE = "ws://127.0.0.1:1"
"""For a collector that never connects."""


def post(number, text, author="ana", time=1_780_000_000, **others):
    row = {"id": f"post-{number}", "text": text, "time": time, "author": author, "author_id": f"id-{author}"}
    return collected.record(row | others)


def idle_collector(project, kind="bluesky", **given):
    """One whose job is not left waiting, since `run_jobs` would run it for ever."""
    given = {"server": NOWHERE, "keywords": "vega"} | given if kind == "bluesky" else given
    collector = collectors.save(project, None, True, kind, **given)
    cancel_collecting()
    return collector


def cancel_collecting():
    for job in job_queue.active(kind=collectors.JOB):
        job_queue.cancel(job.id)


def give(project, collector, *steps):
    """A step is a batch, or a function to call. Returns each opened feed's filter and cursor."""
    opened, left = [], list(steps)

    def feed(_settings, wanted, cursor, *_):
        opened.append((wanted, cursor))
        while left:
            step = left.pop(0)
            step() if callable(step) else (yield step)
        raise Cancelled

    with (
        patch.object(sources, "open_feed", feed),
        patch.object(following, "LOOK_SECONDS", 1e-6),
        suppress(Cancelled),
    ):
        following.follow(project.id, collector.id, lambda *_: None)
    return opened


def bring(project, collector, *steps):
    give(project, collector, *steps)
    foreground.catch_up(project)


def shown(project):
    db.session.rollback()
    return overview.described(project)[0]


def texts():
    db.session.rollback()
    return sorted(db.session.scalars(select(Post.text)))


def is_stored(word):
    rows = (row for table in all_tables().sorted_tables for row in db.session.execute(select(table)))
    return word in str([cell for row in rows for cell in row]).lower()
