"""What a rule of exclusion says, and which posts it covers. Masks are by post number."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from labeling.arrays import Flags
from labeling.errors import InputError
from labeling.names import comparable, plain_letters
from webapp.corpus import authorship, columns, import_records, queries, search, working_part
from webapp.corpus.holdings import Holders
from webapp.db.batching import Ids
from webapp.db.tables.corpus import Post
from webapp.db.tables.projects import Project
from webapp.errors import NotFound

MAX_AUTHORS = 1000
MAX_REASON = 300


@dataclass(frozen=True)
class Rule:
    """It covers the posts that meet all of its parts."""

    author: str | None = None  # as `Authors.key` gives it
    name: str | None = None  # the author's, for showing
    import_id: int | None = None
    where: tuple[str, ...] = ()
    search: str = ""
    first_day: str | None = None
    last_day: str | None = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Rule":
        return cls(**{**stored, "where": tuple(stored["where"])})

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def without_author(self) -> "Rule":
        return replace(self, author=None, name=None)

    @property
    def meaning(self) -> tuple[Any, ...]:
        """The same for two ways of typing one rule."""
        conditions = {(comparable(a), comparable(b), c) for a, b, c in columns.parse(self.where)}
        words = frozenset(plain_letters(self.search).split())
        return self.author, self.import_id, frozenset(conditions), words, self.first_day, self.last_day

    def describe(self, in_public: bool = False) -> str:
        """`in_public` leaves out names, values and words, any of which could name an author."""
        headings = ", ".join(dict.fromkeys(each.column for each in columns.parse(self.where)))
        parts = [
            self.author and ("by an author" if in_public else f"by {self.name}"),
            self.import_id and f"from import {self.import_id}",
            self.where and (f"chosen by {headings}" if in_public else f"with {', '.join(self.where)}"),
            self.search and ("found by a search" if in_public else f"containing “{self.search}”"),
            self.first_day and f"from {self.first_day}",
            self.last_day and f"up to {self.last_day}",
        ]
        return " ".join(part for part in parts if part)


def common_part(project: Project, typed: Mapping[str, Any]) -> Rule:
    """All but the authors. It checks what can be checked without reading the posts."""
    rule = Rule(
        import_id=typed.get("import"),
        where=tuple(map(str, columns.parse(typed.get("where") or ()))),
        search=" ".join(search.words_of(typed.get("search") or "")),
        first_day=typed.get("from") or None,
        last_day=typed.get("to") or None,
    )
    for day in (rule.first_day, rule.last_day):
        search.midnight(project, day)
    if rule.import_id is not None:
        import_records.get(project, rule.import_id)
    if len(typed.get("authors") or ()) > MAX_AUTHORS:
        raise InputError(f"Name at most {MAX_AUTHORS:,} authors at a time.")
    if len(typed.get("reason") or "") > MAX_REASON:
        raise InputError(f"A reason has at most {MAX_REASON} characters.")
    if rule == Rule() and not typed.get("authors"):
        raise InputError(
            "Say which posts: by author (--author), import (--import), column (--where) or words (--search)."
        )
    return rule


def from_typed(project: Project, typed: Mapping[str, Any]) -> list[Rule]:
    """A rule for each author, so that each can be undone alone."""
    rule = common_part(project, typed)
    if not typed.get("authors"):
        return [rule]
    authors = authorship.read(project)

    def key_and_name(each: str) -> tuple[str, str]:
        try:
            found = authors.named(each)
        except NotFound:
            platform_id, name = authorship.stranger(each)
            # Most of an attached folder's authors have no post in the project.
            if not (authorship.name_key(name) and working_part.in_use(project)):
                raise
            return authorship.key_of(platform_id, name), name
        return authors.key(found), authors.shown(found)

    named = dict(map(key_and_name, typed["authors"]))
    return [replace(rule, author=key, name=name) for key, name in named.items()]


def marked(project: Project, post_ids: Ids, after: int = 0) -> Flags:
    mask = np.zeros(max(project.last_post_id - project.id_base, 0) + 1 - after, bool)
    mask[post_ids - project.id_base - after] = True
    return mask


class Coverage:
    """Of the posts after the number `after`, numbered from there. It then needs the earlier `accounts`."""

    def __init__(
        self, project: Project, rules: Sequence[Rule], after: int = 0, accounts: Sequence[Sequence[str]] = ()
    ) -> None:
        self._project, self._rules, self._after, self._accounts = project, rules, after, accounts
        self._numbers = np.arange(len(marked(project, np.empty(0, int), after)))

    @cached_property
    def accounts(self) -> list[list[str]]:
        """While these stay as they are, new posts do not change which earlier ones are a rule's author's."""
        keys = [rule.author for rule in self._rules if rule.author]
        return self._authors.accounts_around(keys) if keys else []

    def of(self, rules: Sequence[Rule], among: Flags) -> tuple[Flags, list[int]]:
        """Of the posts `among`: those that any of these rules covers, and how many each covers."""
        by_rest, counts = defaultdict(list), {}
        for rule in rules:
            by_rest[rule.without_author].append(rule)
        covered = np.zeros(len(among), bool)
        for rest, group in by_rest.items():
            meets = among & self._meeting(rest)
            if rest in group:
                covered |= meets
                counts[rest] = int(meets.sum())
            if named := {rule: self._authors.keyed(rule.author) for rule in group if rule.author}:
                author = self._authors.of(self._numbers)
                posts = np.bincount(author[meets] + 1, minlength=len(self._authors.ids) + 1)[1:]
                counts |= {rule: int(posts[found].sum()) for rule, found in named.items()}
                covered |= meets & np.isin(author, [each for found in named.values() for each in found])
        return covered, [counts[rule] for rule in rules]

    @cached_property
    def _authors(self) -> authorship.Authors:
        if self._after:
            return authorship.of_newest(self._project, self._after, self._accounts)
        return authorship.read(self._project)

    def _meeting(self, rule: Rule) -> Flags:
        conditions = columns.parse(rule.where)
        meets = columns.matching(self._project, conditions, False, self._after)[: len(self._numbers)]
        if rule.import_id:
            meets &= self._only_from(rule.import_id)
        if rule.search or rule.first_day or rule.last_day:
            meets &= self._found_by(rule)
        return meets

    def _only_from(self, import_id: int) -> Flags:
        """A post stays if an import that is not excluded also has it, with its text."""
        project, after = self._project, self._project.id_base + self._after
        # An import that ended before these posts came holds none of them.
        published = [
            each
            for each in import_records.listed(project)
            if each.added and (each.series or each.added["posts"][1] >= after)
        ]
        out = {rule.import_id for rule in self._rules if rule == Rule(import_id=rule.import_id)} | {import_id}
        done = [each for each in published if each.status == "done"]
        own = Holders(project, [each for each in done if each.id == import_id])
        others = Holders(project, [each for each in done if each.id not in out])
        found = own.have("posts") & ~others.supply("text", Holders(project, published))
        return np.isin(self._numbers, np.flatnonzero(found[self._after :]) + 1)

    def _found_by(self, rule: Rule) -> Flags:
        words = plain_letters(rule.search).split()
        since, before = (
            search.midnight(self._project, rule.first_day),
            search.midnight(self._project, rule.last_day, 1),
        )
        likely = queries.likely_match(Post.text, words, since, before)
        found = []
        for numbers, texts in columns.walk(self._project, Post.text, only=likely, after=self._after):
            found += numbers[[queries.has_words(text, words) for text in texts]].tolist()
        return np.isin(self._numbers, found)
