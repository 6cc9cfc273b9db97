"""Erases an author's posts for good, with their retweets and the quotes of them in other posts.

The posts are deleted last, so a run after an interruption finds the same ones.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from sqlalchemy import select

from labeling.arrays import distinct
from labeling.corpus.copies import RETWEET, essence
from labeling.errors import InputError
from webapp.authors import reach, removal, traces
from webapp.corpus import authorship, column_cache, working_part
from webapp.corpus.authorship import name_key
from webapp.db import erasing
from webapp.db.batching import batches
from webapp.db.database import db, writing
from webapp.db.scanning import among
from webapp.db.tables.corpus import Exclusion, Post
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import NotFound
from webapp.exclusions import applying, exclusions, rules
from webapp.exclusions.erased import RETWEET_OF, Erased
from webapp.projects import audit, projects
from webapp.runner import execution
from webapp.runner.registry import Progress
from webapp.sampling import stream


def preview(project: Project, authors: Sequence[str], progress: Progress | None = None) -> dict[str, Any]:
    return execution.run_now("preview-erasure", project, progress, authors=_checked(authors))


def request_preview(project: Project, authors: Sequence[str]) -> int | None:
    """The job for a page to follow, or None where `preview` is quick."""
    is_slow = execution.would_slow_clicks(project)
    return execution.request("preview-erasure", project, authors=_checked(authors)) if is_slow else None


def request(project: Project, actor: Member, authors: Sequence[str]) -> int:
    return execution.request("erase", project, authors=_checked(authors), actor=actor.id)


def erase_now(project: Project, authors: Sequence[str], progress: Progress) -> dict[str, Any]:
    return execution.run_now("erase", project, progress, authors=_checked(authors))


def _checked(authors: Sequence[str]) -> list[str]:
    if not 0 < len(authors) <= rules.MAX_AUTHORS or not all(map(name_key, authors)):
        raise InputError(f"Name the authors whose posts to erase (--author), at most {rules.MAX_AUTHORS:,}.")
    return list(authors)


def run_preview(project: Project, typed: Sequence[str]) -> dict[str, Any]:
    return _Plan(project, typed).describe()


def erase(
    project: Project, actor: Member | None, typed: Sequence[str], progress: Progress, job_id: int
) -> dict[str, Any]:
    """The job's work. It cannot be cancelled once anything is changed."""
    progress(0.0, "Finding the posts")
    plan = _Plan(project, typed)
    effect: dict[str, Any] = plan.describe() | {"examples": []}
    progress(0.4, "Erasing")
    plan.erased.save(project)
    removal.empty_items(project, plan.item_ids)
    removal.show_other_posts(project, plan.shared_pairs, plan.post_ids, plan.texts)
    removal.change_posts(plan.quoting)
    traces.remove_from_imports(project, plan.erased, plan.post_ids)
    traces.remove_from_examples(project, plan.texts)
    traces.remove_derived(project, np.union1d(plan.item_ids, plan.shared_pairs[:, 1]))
    removal.delete_posts(plan.post_ids)
    with writing():
        projects.touch(project)
        traces.remove_from_records(project, plan.keys, plan.names, job_id)
        db.session.add(
            Exclusion(project_id=project.id, status=applying.ERASED, rule={}, posts=effect["posts"])
        )
        counts = f"{effect['posts']:,} posts and {effect['items']:,} items"
        audit.record(
            project, actor, "posts", f"Erased {counts} on request. The votes stay, without their texts."
        )
    column_cache.outdate(project)
    applying.apply(project)
    stream.line_up(project)
    traces.request_pruning_of_vectors(project)
    with writing():
        erasing.note()
    return effect


class _Plan:
    def __init__(self, project: Project, typed: Sequence[str]) -> None:
        self._project, self.erased, base = project, Erased(), project.id_base
        self.texts: set[str] = set()
        authors, found, strangers = authorship.read(project), set(), []
        for each in typed:
            with suppress(NotFound):
                found.add(authors.named(each))
                continue
            strangers.append(each.strip().removeprefix("@"))  # Others may have retweeted them.
        names = [
            *(authors.names[each] for each in found),
            *(name for each, name in authors.former if each in found),
        ]
        ids, keys = [authors.ids[each] for each in found], list(map(authors.key, found))
        # Most of an attached folder's authors have no post in the project.
        if in_folder := working_part.attachment(project) is not None:
            unknown = list(map(authorship.stranger, strangers))
            ids, strangers = ids + [each for each, _ in unknown], [name for _, name in unknown]
            keys += [authorship.key_of(*each) for each in unknown]
        self.names = [name for name in (*names, *strangers, *ids) if name]
        self.keys = {*keys, *(f"name:{name_key(name)}" for name in names)}
        self.erased.add("id", ids)
        self.erased.add("name", map(name_key, [*names, *strangers]))
        self.erased.add(
            "lone name", (name_key(authors.names[each]) for each in found if not authors.ids[each])
        )
        self.erased.add("lone name", map(name_key, strangers))
        own = np.flatnonzero(np.isin(authors.codes, list(found))) + base
        self._remember(own, only_originals=True)

        likely = Post.text.contains("@") | Post.extra.contains(RETWEET_OF)
        retweets = np.setdiff1d(reach.retweets(project, self.erased, likely), own)
        if not in_folder:
            self._refuse_unknown(strangers, retweets)
        self._remember(retweets, only_originals=False)
        self.post_ids, self._retweets = np.union1d(own, retweets), len(retweets)
        likely = Post.context.is_not(None) | Post.extra.is_not(None)
        self.quoting = reach.quotes(project, self.erased, self.post_ids, likely)
        self.item_ids, self.shared_pairs = reach.items(project, self.post_ids)

    def describe(self) -> dict[str, Any]:
        posts = exclusions.describe_posts(
            self._project, rules.marked(self._project, self.post_ids), self.item_ids
        )
        shared = len(distinct(self.shared_pairs[:, 1]))
        return posts | {"retweets": self._retweets, "quotes": len(self.quoting), "shared": shared}

    def _remember(self, post_ids: Any, only_originals: bool) -> None:
        """What the author merely retweeted is somebody else's text, and quotes of it stay."""
        query = select(Post.fingerprint, Post.external_id, Post.text, Post.extra)
        for batch in batches(post_ids):
            rows = db.session.execute(query.where(among(Post.id, batch))).all()
            self.erased.add("post", (row.fingerprint for row in rows))
            self.texts.update(row.text for row in rows)
            if only_originals:
                rows = [
                    row for row in rows if not RETWEET.match(row.text) and not reach.retweet_of(row.extra)
                ]
                self.erased.add("post id", (row.external_id for row in rows))
            self.erased.add("text", (essence(row.text) for row in rows))

    def _refuse_unknown(self, strangers: list[str], retweets: Any) -> None:
        texts = (
            db.session.scalars(select(Post.text).where(among(Post.id, retweets))).all() if strangers else []
        )
        for name in strangers:
            alone = Erased()
            alone.add("name", [name_key(name)])
            if not any(alone.is_repeated_by(text, None) for text in texts):
                raise NotFound(f"No post of the project is by “{name[:80]}”, or retweets them.")
