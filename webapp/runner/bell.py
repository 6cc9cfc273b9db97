"""The huey queue that wakes a worker. It carries only job ids, so a lost call is simply made again."""

import os
from typing import Any

from flask import current_app
from huey import Huey, PostgresHuey, SqliteHuey

from webapp.store.database import db, settings


def task() -> Any:
    """The huey task that runs a job. Made on first use, so that no connection crosses a fork."""
    app = current_app._get_current_object()  # type: ignore[attr-defined]
    made = app.extensions.setdefault("huey", {})
    if os.getpid() not in made:

        def run_job(job_id: int) -> None:
            from webapp.runner.worker import take

            with app.app_context():
                take(job_id)

        made[os.getpid()] = _queue().task(name="run_job")(run_job)
    return made[os.getpid()]


def close() -> None:
    if made := current_app.extensions.get("huey", {}).pop(os.getpid(), None):
        made.huey.storage.close()


def _queue() -> Huey:
    if settings().database_url:
        address = db.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
        return PostgresHuey("tagvote", dsn=address, results=False)
    return SqliteHuey("tagvote", filename=str(settings().data / "queue.db"), results=False, fsync=False)
