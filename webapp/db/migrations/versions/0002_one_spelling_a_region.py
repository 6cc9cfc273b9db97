"""Give each region of a project one spelling: the one that most of its posts have."""

from collections import Counter
from typing import Any

import sqlalchemy as sa
from alembic import op

from labeling.names import comparable

revision = "0002"
down_revision = "0001"

ID_BITS = 32
projects = sa.table("projects", sa.column("id"), sa.column("revision"))
posts = sa.table("posts", sa.column("id", sa.BigInteger), sa.column("region"))
tallies = sa.table("tallies", *map(sa.column, ("item_id", "project_id", "region")))
members = sa.table("members", *map(sa.column, ("id", "project_id", "region", "queue_places")))
links = sa.table("links", sa.column("id"), sa.column("project_id"), sa.column("details", sa.JSON))


def upgrade() -> None:
    connection = op.get_bind()
    for project in connection.scalars(sa.select(projects.c.id)).all():
        own_posts = posts.c.id.between(project << ID_BITS, (project + 1 << ID_BITS) - 1)
        query = sa.select(posts.c.region, sa.func.count()).where(own_posts, posts.c.region != "")
        counts = Counter(
            dict(connection.execute(query.group_by(posts.c.region).order_by(posts.c.region)).all())
        )
        spelled = {comparable(region): region for region, _ in reversed(counts.most_common())}

        _respell(members, "id", members.c.project_id == project, spelled)
        for link, details in connection.execute(
            sa.select(links.c.id, links.c.details).filter_by(project_id=project)
        ).all():
            if region := spelled.get(comparable(details.get("region") or "")):
                connection.execute(
                    links.update().filter_by(id=link).values(details=details | {"region": region})
                )
        if len(spelled) < len(counts):
            _respell(posts, "id", own_posts, spelled)
            _respell(tallies, "item_id", tallies.c.project_id == project, spelled)
            # Regional queues have merged, so members go through theirs again, and estimates are stale.
            connection.execute(members.update().filter_by(project_id=project).values(queue_places="{}"))
            connection.execute(
                projects.update().filter_by(id=project).values(revision=projects.c.revision + 1)
            )


def _respell(table: sa.TableClause, key: str, own: Any, spelled: dict[str, str]) -> None:
    connection, query = op.get_bind(), sa.select(table.c.region).where(own, table.c.region != "")
    new = {old: spelled.get(comparable(old), old) for old in connection.scalars(query.distinct())}
    rows = connection.execute(query.add_columns(table.c[key]))
    if changes := [{"row": row, "region": new[old]} for old, row in rows if new[old] != old]:
        connection.execute(table.update().where(table.c[key] == sa.bindparam("row")), changes)
