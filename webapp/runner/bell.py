"""The huey queue that wakes a worker. It carries only job ids, so a lost call is simply made again."""

import os
from typing import TYPE_CHECKING, Any

from flask import current_app

from webapp.db.database import db, settings

if TYPE_CHECKING:
    from huey import Huey


def ring(job_id: int) -> None:
    _task()(job_id)


def answer() -> int | None:
    """The id of the job that was rung for longest ago."""
    huey = _task().huey
    call = huey.dequeue()
    return huey.execute(call) if call else None


def close() -> None:
    if made := current_app.extensions.get("huey", {}).get(os.getpid()):
        made.huey.storage.close()


def run_job(job_id: int) -> int:
    return job_id


def _task() -> Any:
    """Made on first use in each process, so that no connection crosses a fork."""
    made = current_app.extensions.setdefault("huey", {})
    if os.getpid() not in made:
        made[os.getpid()] = _queue().task()(run_job)
    return made[os.getpid()]


def _queue() -> "Huey":
    from huey import PostgresHuey, SqliteHuey

    if settings().database_url:
        address = db.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
        return PostgresHuey("tagvote", dsn=address, results=False, blocking=False)
    return SqliteHuey("tagvote", filename=str(settings().data / "queue.db"), results=False, fsync=False)
