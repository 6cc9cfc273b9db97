"""Tells whether a derived result is stale. It is stored with the stamp of the parts that it depends on.

Take the stamp before reading what the result is made from, so that a change in between makes it stale.
"""

from functools import cache
from typing import Any, Literal

from sqlalchemy import bindparam, func, select

from webapp.db.database import db
from webapp.db.tables.corpus import Import
from webapp.db.tables.models import Model
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project

Part = Literal["changes", "votes", "corpus", "posts", "model"]

_PUBLISHED = (Import.project_id == Project.id, Import.status == "done")
_PARTS: dict[Part, list[Any]] = {
    # Every `projects.touch`: all that is not a click.
    "changes": [Project.revision],
    # Counted per member, because one counter on the project would make all clicks wait for its row.
    "votes": [
        select(func.coalesce(func.sum(Member.answers), 0))
        .where(Member.project_id == Project.id)
        .scalar_subquery()
    ],
    # Items came or went.
    "corpus": [
        Project.last_item_id,
        select(func.coalesce(func.sum(Import.additions), 0)).where(*_PUBLISHED).scalar_subquery(),
        select(func.max(Import.id)).where(*_PUBLISHED).scalar_subquery(),
    ],
    # Posts came, went or changed. Excluding one is no such change.
    "posts": [Project.last_post_id, Project.posts_revision],
    # The predictions in use. Empty while there is no model.
    "model": [
        func.coalesce(
            select(Model.predictions)
            .where(Model.project_id == Project.id, Model.variable == bindparam("variable"), Model.active)
            .scalar_subquery(),
            "",
        )
    ],
}


def of(project: Project, *parts: Part) -> str:
    row = db.session.execute(_query(parts), {"project": project.id, "variable": project.variable.number})
    return ".".join(map(str, row.one()))


@cache
def _query(parts: tuple[Part, ...]) -> Any:
    values = select(*(value for part in parts for value in _PARTS[part])).select_from(Project)
    return values.where(Project.id == bindparam("project"))


def clicks_between(earlier: str | None, later: str) -> int | None:
    """For stamps that begin with "changes" and "votes". None if more than clicks came between them."""
    if earlier is None:
        return None
    before, now = earlier.split("."), later.split(".")
    clicks = int(now.pop(1)) - int(before.pop(1))
    return clicks if before == now else None


def with_votes_of(earlier: str, later: str) -> str:
    """For stamps that begin with "changes" and "votes": the later one, without the clicks in between."""
    changes, _, *rest = later.split(".")
    return ".".join([changes, earlier.split(".")[1], *rest])


def after_touch(stamp: str) -> str:
    """A stamp that begins with "changes", moved past a `projects.touch` that the result allows for."""
    changes, dot, rest = stamp.partition(".")
    return f"{int(changes) + 1}{dot}{rest}"
