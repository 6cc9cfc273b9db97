"""Puts made-up votes straight into a project."""

import time
from collections.abc import Sequence

from sqlalchemy import insert

from labeling.votes import Votes
from webapp.db.database import db, writing
from webapp.db.query import Query
from webapp.db.tables.corpus import Target
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.projects import projects
from webapp.sampling import strata
from webapp.sampling.stream import line_up

_ITEM = Query("""
    INSERT INTO items (id, fingerprint, post_id, target_id, retired, text)
    VALUES (:id, :id, :id, :target, FALSE, :text)""")
_VOTE = Query("""
    INSERT INTO votes (project_id, item_id, member_id, label, stream, time, current, revision)
    VALUES (:project, :item, :member, :label, :stream, :time, TRUE, 0)""")


def store_votes(
    project: Project,
    votes: Votes,
    targets: Sequence[str] = (),
    stream: str = "imported",
) -> tuple[list[int], list[int]]:
    """Into an empty project; items take the targets in turn. Returns the items' and the members' ids."""
    with writing():
        names = [f"voter-{number}" for number in range(votes.n_annotators)]
        members = _add(Member, [{"project_id": project.id, "name": n, "folded_name": n} for n in names])
        about = _add(Target, [{"project_id": project.id, "name": name} for name in targets]) or [None]
        items = [project.id_base + 1 + number for number in range(votes.n_items)]
        _ITEM.many(
            [
                {"id": item, "target": about[number % len(about)], "text": f"Made-up tweet number {number}"}
                for number, item in enumerate(items)
            ]
        )
        shared = {"project": project.id, "stream": stream, "time": time.time()}
        rows = zip(votes.item.tolist(), votes.annotator.tolist(), votes.label.tolist(), strict=True)
        _VOTE.many([shared | {"item": items[i], "member": members[a], "label": k} for i, a, k in rows])
        project.last_item_id = items[-1]
        strata.add(project, items)
        projects.touch(project)
    line_up(project)
    return items, members


def _add(table: type[Member] | type[Target], rows: list[dict[str, object]]) -> list[int]:
    statement = insert(table).returning(table.id, sort_by_parameter_order=True)
    return list(db.session.scalars(statement, rows)) if rows else []
