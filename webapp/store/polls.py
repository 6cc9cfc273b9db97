"""Published polls and results."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from sqlalchemy import delete, func, insert, select

from training.polls.poll import Poll
from webapp.store.database import db, writing
from webapp.store.tables.polls import StoredPoll
from webapp.store.tables.projects import Project


def by_id(project: Project) -> dict[int, Poll]:
    """Newest first."""
    query = select(StoredPoll.__table__).filter_by(project_id=project.id)
    day = date.fromisoformat
    return {
        row.id: Poll(
            row.pollster,
            day(row.first_day),
            day(row.last_day),
            row.shares,
            row.kind,
            row.sample_size,
            row.region,
        )
        for row in db.session.execute(query.order_by(StoredPoll.last_day.desc(), StoredPoll.id))
    }


def files(project: Project) -> dict[str, int]:
    query = select(StoredPoll.file_name, func.count()).filter_by(project_id=project.id)
    return dict(db.session.execute(query.group_by(StoredPoll.file_name).order_by(StoredPoll.file_name)).all())


def add(project: Project, file_name: str, polls: Sequence[Poll]) -> None:
    rows = [
        {
            "project_id": project.id,
            "file_name": file_name,
            "pollster": poll.pollster,
            "first_day": poll.start.isoformat(),
            "last_day": poll.end.isoformat(),
            "kind": poll.kind,
            "sample_size": poll.sample_size,
            "region": poll.region,
            "shares": poll.shares,
        }
        for poll in polls
    ]
    if rows:
        with writing(keep_loaded=True):
            db.session.execute(insert(StoredPoll), rows)


def remove(project: Project, **matching: Any) -> int:
    with writing(keep_loaded=True):
        statement = delete(StoredPoll).filter_by(project_id=project.id, **matching)
        return db.session.connection().execute(statement).rowcount
