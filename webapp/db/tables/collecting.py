"""Collectors, the posts that they brought, and the times that they missed."""

from typing import Annotated, Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from webapp.db.tables.base import NEVER_REUSE_IDS, Base, Key, ProjectId, partial_index

CollectorId = Annotated[int, mapped_column(ForeignKey("collectors.id", ondelete="CASCADE"))]


class Collector(Base):
    """A removed one keeps its row, so that it knows its posts again if it is added back."""

    __tablename__ = "collectors"
    __table_args__ = (UniqueConstraint("project_id", "source"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    kind: Mapped[str]
    source: Mapped[str]  # "bluesky", a Mastodon server's address or a folder's path
    settings: Mapped[dict[str, Any]]
    filter: Mapped[dict[str, Any]]
    status: Mapped[str]  # on, paused, restored or removed
    revision: Mapped[int] = mapped_column(default=0)  # raised by each change to the above

    cursor: Mapped[dict[str, Any] | None]
    trouble: Mapped[str | None]
    heard_at: Mapped[float | None]  # when it last read its source without trouble
    last_post_at: Mapped[float | None]
    events_a_second: Mapped[float] = mapped_column(default=0.0)
    posts_a_minute: Mapped[float] = mapped_column(default=0.0)
    events: Mapped[int] = mapped_column(default=0)
    posts: Mapped[int] = mapped_column(default=0)
    deleted: Mapped[int] = mapped_column(default=0)
    edited: Mapped[int] = mapped_column(default=0)


class CollectedPost(Base):
    """One version of a post. It holds only hashes, so it can outlive the post's erasure."""

    __tablename__ = "collected_posts"
    __table_args__ = (
        Index(None, "collector_id", "id_hash"),
        Index(None, "collector_id", "author_hash"),
        partial_index("ix_collected_posts_unerased", "collector_id", where="unerased"),
    )

    id: Mapped[Key]
    collector_id: Mapped[CollectorId]
    id_hash: Mapped[int]
    text_hash: Mapped[int]
    author_hash: Mapped[int]
    is_retweet: Mapped[bool]
    post_id: Mapped[int | None]  # once it is in the corpus
    fate: Mapped[str | None]  # deleted or replaced
    unerased: Mapped[bool | None]  # true from its deletion or replacement until its erasure, else NULL


class InboxPost(Base):
    """A collected post on its way into the corpus."""

    __tablename__ = "inbox"
    __table_args__ = (Index(None, "collector_id", "id"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    collector_id: Mapped[CollectorId]
    collected_id: Mapped[int] = mapped_column(index=True)
    is_edit: Mapped[bool]
    record: Mapped[bytes]  # JSON


class Gap(Base):
    __tablename__ = "gaps"

    id: Mapped[Key]
    collector_id: Mapped[CollectorId] = mapped_column(index=True)
    start: Mapped[int]
    end: Mapped[int] = mapped_column("until")
    reason: Mapped[str]
