"""The regions that a member can be given."""

from sqlalchemy import func, select

from labeling.errors import InputError
from labeling.names import Spellings, comparable
from webapp.accounts.names import MAX_NAME
from webapp.db.database import db
from webapp.db.tables.corpus import Post
from webapp.db.tables.projects import Project

_POSTS_LOOKED_AT = 10_000


def commonest(project: Project) -> list[str]:
    """The commonest regions among the oldest and newest posts, which costs the same in any corpus."""
    first, last = project.id_base + 1, project.last_post_id
    found: set[str] = set()
    for start in {first, max(first, last - _POSTS_LOOKED_AT)}:
        query = select(Post.region).where(Post.id.between(start, min(last, start + _POSTS_LOOKED_AT)))
        query = query.group_by(Post.region).order_by(func.count().desc(), Post.region).limit(100)
        found.update(filter(None, db.session.scalars(query)))
    return sorted(found, key=comparable)


def spelled_as_in_corpus(regions: list[str], typed: str) -> str | None:
    """Tweets are matched to annotators by the region's exact name."""
    if not typed.strip():
        return None
    if len(typed) > MAX_NAME and typed not in regions:
        raise InputError(f"A region has at most {MAX_NAME} characters.")
    return Spellings(regions).of(typed)
