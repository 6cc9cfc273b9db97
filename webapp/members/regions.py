"""The regions that a member can be given."""

from collections.abc import Collection

from sqlalchemy import func, select

from labeling.errors import InputError
from labeling.names import Spellings, comparable
from webapp.corpus.regions import of_posts
from webapp.db.database import db
from webapp.db.tables.corpus import Post
from webapp.db.tables.projects import Project

_POSTS_LOOKED_AT = 10_000
_LONGEST = 200


def commonest(project: Project) -> list[str]:
    """The commonest regions among the oldest and newest posts, which costs the same in any corpus."""
    first, last = project.id_base + 1, project.last_post_id
    found: set[str] = set()
    for start in {first, max(first, last - _POSTS_LOOKED_AT)}:
        query = select(Post.region).where(Post.id.between(start, min(last, start + _POSTS_LOOKED_AT)))
        query = query.group_by(Post.region).order_by(func.count().desc(), Post.region).limit(100)
        found.update(filter(None, db.session.scalars(query)))
    return sorted(found, key=comparable)


def spelled_as_in_corpus(project: Project, typed: Collection[str]) -> dict[str, str | None]:
    """Tweets meet annotators by the region's exact name. Blank means no region."""
    if any(len(region) > _LONGEST for region in typed):
        raise InputError(f"A region has at most {_LONGEST} characters.")
    spellings = of_posts(project) if any(typed) else Spellings()
    return {region: spellings.of(region) or None for region in typed}
