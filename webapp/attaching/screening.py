"""The project's own rules for a folder's posts: erasures, exclusions, regions and authors.

Cluster workers have no database, so a `ProjectScreen` carries all that these need.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labeling.arrays import Flags
from labeling.corpus.hashes import Hashes
from labeling.corpus.post_batch import Posts
from labeling.names import comparable, plain_letters
from labeling.regions.aliases import RegionNames
from labeling.regions.boundaries import Boundaries
from labeling.regions.placing import Placer, places_posts
from webapp.attaching.stored_sums import author_hashes
from webapp.corpus import columns, import_records, regions, search, working_part
from webapp.corpus.authorship import id_heading, key_of, name_key, usable_id
from webapp.corpus.queries import has_words
from webapp.db.tables.projects import Project
from webapp.exclusions import applying
from webapp.exclusions.erased import RETWEET_OF, Erased
from webapp.exclusions.rules import Rule
from webapp.regions import boundaries


class _Exclusion(NamedTuple):
    """The rules that differ only in their authors. None stands for anybody."""

    authors: frozenset[str] | None
    names: frozenset[str]
    where: Sequence[columns.Condition]
    words: list[str]
    since: float | None
    before: float | None


@dataclass(frozen=True)
class ProjectScreen:
    erased: Erased | None
    exclusions: Sequence[_Exclusion]
    region_names: RegionNames
    shapes: Boundaries | None

    @classmethod
    def of(cls, project: Project) -> "ProjectScreen":
        own = {each.id for each in import_records.listed(project, series=working_part.SERIES, status="done")}
        alike: dict[Rule, list[Rule]] = {}
        for rule in (Rule.from_json(row.rule) for row in applying.in_force(project)):
            if rule.import_id in (None, *own):
                alike.setdefault(rule.without_author, []).append(rule)
        exclusions = [
            _Exclusion(
                None if rest in rules else frozenset(str(rule.author) for rule in rules),
                frozenset(name_key(rule.name or "") for rule in rules) - {""},
                columns.parse(rest.where),
                plain_letters(rest.search).split(),
                search.midnight(project, rest.first_day),
                search.midnight(project, rest.last_day, 1),
            )
            for rest, rules in alike.items()
        ]
        return cls(Erased.of(project), exclusions, regions.names_of(project), boundaries.shapes_of(project))

    @cached_property
    def _placer(self) -> Placer:
        return Placer(self.region_names, self.shapes)

    def columns(self, headings: Sequence[str]) -> list[str]:
        named = {comparable(each.column) for rule in self.exclusions for each in rule.where}
        found = [each for each in headings if comparable(each) in named or each == RETWEET_OF]
        return (
            found
            + id_heading(headings)
            + [each for each in headings if self.region_names and places_posts(each)]
        )

    def apply(self, posts: Posts, filters: Counter[str]) -> tuple[Posts, Sequence[str], Hashes]:
        if self.erased:
            size, posts = len(posts.ids), self.erased.screen(posts)
            filters["erased on request"] += size - len(posts.ids)
        others, placed = posts.other_cells(), posts.cells("region")
        if self.region_names:
            cells = [dict(zip(others, row, strict=True)) for row in zip(*others.values(), strict=True)]
            placed = [each or "" for each in self._placer.regions(placed, cells or [{}] * len(placed))]
        ids = posts.cells("author_id")
        for heading in id_heading(list(others)):
            ids = [own or other for own, other in zip(ids, others[heading], strict=True)]
        authors = list(map(key_of, map(usable_id, ids) if any(ids) else ids, posts.cells("author")))
        out = np.zeros(len(placed), bool)
        for rule in self.exclusions:
            out |= _covered(rule, posts, placed, authors)
        hashes = author_hashes(authors)
        if not out.any():
            return posts, placed, hashes
        filters["excluded"] += int(out.sum())
        kept = np.flatnonzero(~out).tolist()
        return posts.take(kept), [placed[at] for at in kept], hashes[kept]


def _covered(rule: _Exclusion, posts: Posts, placed: Sequence[str], authors: Sequence[str]) -> Flags:
    meets = np.ones(len(placed), bool)
    if rule.authors is not None:
        # As in the project, a name stands for its account where either the post or the rule has no id.
        names = list(map(name_key, posts.cells("author")))
        meets &= [
            key in rule.authors or f"name:{name}" in rule.authors or (key[:3] != "id:" and name in rule.names)
            for key, name in zip(authors, names, strict=True)
        ]
    times = np.array(posts.times, float)
    if rule.since is not None:
        meets &= times >= rule.since
    if rule.before is not None:
        meets &= times < rule.before
    by_heading = {comparable(name): cells for name, cells in posts.other_cells().items()}
    by_heading |= dict.fromkeys(
        {columns.REGION, comparable(posts.columns.get("region") or columns.REGION)}, placed
    )
    for heading in {comparable(each.column) for each in rule.where}:
        own = [each for each in rule.where if comparable(each.column) == heading]
        wanted, unwanted = (
            {comparable(each.value) for each in own if each.negated == no} for no in (False, True)
        )
        cells = by_heading.get(heading, [""] * len(placed))
        plain = {cell: comparable(cell) for cell in set(cells)}
        fits = {
            cell for cell, value in plain.items() if (not wanted or value in wanted) and value not in unwanted
        }
        meets &= np.fromiter(map(fits.__contains__, cells), bool, len(cells))
    for at in np.flatnonzero(meets).tolist() if rule.words else ():
        meets[at] = has_words(posts.texts[at], rule.words)
    return meets
