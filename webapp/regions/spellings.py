"""How many posts have each spelling of a region in their files, and where they are now."""

from collections import Counter
from typing import NamedTuple

from webapp.corpus import column_cache, columns, regions
from webapp.db.tables.corpus import Post
from webapp.db.tables.projects import Project

_KEPT_AS = "spellings of regions, format 2"
Pairs = Counter[tuple[str | None, str | None]]
"""Posts by their file's spelling and their region."""


class Counted(NamedTuple):
    """A row for each pair of spelling and region, the commonest first. "" stands for none."""

    spellings: list[str]
    regions: list[str]
    posts: list[int]


def counted(project: Project, known: Pairs | None = None) -> Counted:
    """`known` spares the walk through the posts, for a caller that has just made it."""

    def count() -> column_cache.Arrays:
        pairs, last = (known, project.last_post_id - project.id_base) if known else _walk(project)
        rows = [(given or "", placed or "", posts) for (given, placed), posts in pairs.most_common()]
        lists = {name: [row[at] for row in rows] for at, name in enumerate(Counted._fields)}
        return lists | {"last": [last]}

    found = column_cache.read(project, _KEPT_AS, count)
    return Counted._make(found[name] for name in Counted._fields)


def _walk(project: Project) -> tuple[Pairs, int]:
    """Through the posts that have not been counted. Also returns the number of the last."""
    pairs, after = Pairs(), 0
    if earlier := column_cache.before_additions(project, _KEPT_AS):
        for given, placed, posts in zip(*(earlier[name] for name in Counted._fields), strict=True):
            pairs[given or None, placed or None] += posts
        (after,) = earlier["last"]
    last = after
    for numbers, given, placed in columns.walk(project, regions.GIVEN, Post.region, after=after):
        pairs.update(zip(given, placed, strict=True))
        last = after + int(numbers.max())
    return pairs, last
