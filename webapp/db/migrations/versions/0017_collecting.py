"""Collectors, their posts, their inbox and their gaps."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
JSON = sa.JSON(none_as_null=True)


def _needed(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _keys(owner: str) -> list[sa.Column[Any]]:
    parent = sa.ForeignKey(f"{owner}s.id", ondelete="CASCADE")
    return [sa.Column("id", BIG, primary_key=True), sa.Column(f"{owner}_id", BIG, parent, nullable=False)]


def upgrade() -> None:
    op.create_table(
        "collectors",
        *_keys("project"),
        *_needed(sa.Text(), "kind", "source"),
        *_needed(JSON, "settings", "filter"),
        *_needed(sa.Text(), "status"),
        *_needed(BIG, "revision"),
        sa.Column("cursor", JSON),
        sa.Column("trouble", sa.Text()),
        sa.Column("heard_at", sa.Double()),
        sa.Column("last_post_at", sa.Double()),
        *_needed(sa.Double(), "events_a_second", "posts_a_minute"),
        *_needed(BIG, "events", "posts", "deleted", "edited"),
        sa.UniqueConstraint("project_id", "source"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "collected_posts",
        *_keys("collector"),
        *_needed(BIG, "id_hash", "text_hash", "author_hash"),
        *_needed(sa.Boolean(), "is_retweet"),
        sa.Column("post_id", BIG),
        sa.Column("fate", sa.Text()),
        sa.Column("unerased", sa.Boolean()),
    )
    op.create_table(
        "inbox",
        *_keys("collector"),
        *_needed(BIG, "collected_id"),
        *_needed(sa.Boolean(), "is_edit"),
        *_needed(sa.LargeBinary(), "record"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "gaps", *_keys("collector"), *_needed(BIG, "start", "until"), *_needed(sa.Text(), "reason")
    )
    for table, *columns in (
        ("collectors", "project_id"),
        ("collected_posts", "collector_id", "id_hash"),
        ("collected_posts", "collector_id", "author_hash"),
        ("inbox", "collector_id", "id"),
        ("inbox", "collected_id"),
        ("gaps", "collector_id"),
    ):
        op.create_index(f"ix_{table}_{'_'.join(columns)}", table, columns)
    unerased = sa.text("unerased")
    op.create_index(
        "ix_collected_posts_unerased",
        "collected_posts",
        ["collector_id"],
        sqlite_where=unerased,
        postgresql_where=unerased,
    )
