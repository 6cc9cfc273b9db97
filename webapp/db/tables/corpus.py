"""Imports, posts, targets and items.

Posts and items are numbered within their project's own range of ids, so they need no index by project and no
foreign keys, which is much of what makes an import fast. Item ids have no gaps and are never used twice: an
item whose import was taken back stays as a retired row with no text and a `post_id` of 0.
"""

import time
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from webapp.db.tables.base import NEVER_REUSE_IDS, Base, GivenKey, Key, ProjectId, partial_index

# The fingerprint of a post that was taken back, and is kept only for the votes on its item.
DETACHED = 0


class Import(Base):
    __tablename__ = "imports"
    __table_args__ = (Index(None, "project_id", "status", "additions"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    name: Mapped[str]
    # draft, running, failed, done, leaving or taken back. Its votes and gold count only while it is done.
    status: Mapped[str] = mapped_column(default="draft")
    options: Mapped[dict[str, Any]] = mapped_column(default=dict)
    account: Mapped[dict[str, Any] | None]
    created_at: Mapped[float] = mapped_column(default=time.time)
    uploads: Mapped[list[Any]] = mapped_column(default=list)  # names; the contents are blobs until it is done
    preview: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    problem: Mapped[dict[str, Any] | None]  # why it stopped, and what to ask
    job_id: Mapped[int | None]
    # What it published: ranges of post and item ids, and the targets and members that it brought.
    added: Mapped[dict[str, Any]] = mapped_column(default=dict)
    series: Mapped[str | None]  # Later additions under this name join it.
    additions: Mapped[int] = mapped_column(default=1, server_default="1")


class ImportRange(Base):
    """Ids that a series brought after its first addition."""

    __tablename__ = "import_ranges"

    import_id: Mapped[GivenKey] = mapped_column(ForeignKey("imports.id", ondelete="CASCADE"))
    kind: Mapped[str] = mapped_column(primary_key=True)  # posts or items
    after: Mapped[GivenKey]
    last: Mapped[int]


class HashPage(Base):
    """Derived from the posts and items. See `corpus/lookups.py`."""

    __tablename__ = "hash_pages"

    project_id: Mapped[GivenKey] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))
    kind: Mapped[str] = mapped_column(primary_key=True)
    run: Mapped[GivenKey]
    page: Mapped[GivenKey]
    entries: Mapped[bytes]


class Target(Base):
    __tablename__ = "targets"
    __table_args__ = (UniqueConstraint("project_id", "name"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    name: Mapped[str]
    aliases: Mapped[list[Any]] = mapped_column(default=list)
    dismissed: Mapped[list[Any] | None]  # terms that are not to be suggested as aliases


class Post(Base):
    __tablename__ = "posts"
    __table_args__ = (partial_index("ix_posts_excluded", "id", where="excluded"),)

    id: Mapped[GivenKey]
    fingerprint: Mapped[int]
    external_id: Mapped[str]
    time: Mapped[float | None]
    region: Mapped[str | None]
    given_region: Mapped[str | None]  # its file's ("" for none), once aliases or boundaries have changed it
    author: Mapped[str | None]
    text: Mapped[str]
    context: Mapped[str | None]
    link_words: Mapped[str | None]
    extra: Mapped[str | None]  # the file's other columns, as JSON
    author_id: Mapped[str | None]  # the platform's
    excluded: Mapped[bool | None]  # true or NULL; derived from the project's exclusions


class Item(Base):
    __tablename__ = "items"
    __table_args__ = (partial_index("ix_items_retired", "id", where="retired"),)

    id: Mapped[GivenKey]
    fingerprint: Mapped[int]  # of text and context, so the items of one text share it
    post_id: Mapped[int]  # the first post, whose context, link words, author and region are shown
    target_id: Mapped[int | None]
    retired: Mapped[bool] = mapped_column(default=False)
    unmatched: Mapped[bool | None]  # retired by a change of aliases, which another change can undo
    text: Mapped[str]
    excluded: Mapped[bool | None]  # retired because all its posts are excluded


class PostItem(Base):
    __tablename__ = "post_items"
    __table_args__ = ({"sqlite_with_rowid": False},)

    post_id: Mapped[GivenKey]
    item_id: Mapped[GivenKey]


class Exclusion(Base):
    """A rule that leaves posts out, those of later imports too."""

    __tablename__ = "exclusions"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    status: Mapped[str]  # in force, undone or erased
    rule: Mapped[dict[str, Any]]  # an erasure's holds only hashes
    reason: Mapped[str] = mapped_column(default="")
    posts: Mapped[int] = mapped_column(default=0)  # how many it covers
    created_at: Mapped[float] = mapped_column(default=time.time)
