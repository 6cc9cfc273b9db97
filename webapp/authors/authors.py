"""The list of authors, busiest first, and the groups among them. A job works it out, and pages slice it."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from labeling.authors.activity import Timeline, activity
from labeling.authors.groups import Group, find_groups
from webapp.authors import effects, queries
from webapp.corpus import authorship, column_cache
from webapp.db import blobs, summaries
from webapp.db.tables.projects import Project
from webapp.errors import Conflict
from webapp.estimates import estimates
from webapp.exclusions import applying
from webapp.projects import projects, stamps
from webapp.quality import settling
from webapp.runner import execution, job_queue
from webapp.runner.registry import Progress

KIND = "authors"
# Each estimate without somebody reads all posts again, so only the busiest get one.
AUTHORS_WITH_EFFECT, GROUPS_WITH_EFFECT = 20, 5
MAX_GROUPS = 100
_QUICK_POSTS = 5000
_REST = 10
_FIGURES = ("share", "pace", "busiest_hour", "copies", "lean")


class Listing(summaries.Result):
    @cached_property
    def _table(self) -> column_cache.Arrays:
        if (stored := blobs.get(self.project_id, self.summary["blob"])) is None:
            raise Conflict("The authors are being counted again. Try again shortly.")
        return column_cache.from_bytes(stored)

    def places(self, typed: str = "") -> Sequence[int]:
        """Those whose name contains this, or whose id it is."""
        if not (part := typed.strip().removeprefix("@").casefold()):
            return range(self.summary["authors"])
        pairs = enumerate(zip(self._table["names"], self._table["ids"], strict=True))
        return [place for place, (name, own) in pairs if part in name.casefold() or part == own]

    def rows(self, places: Sequence[int]) -> list[dict[str, Any]]:
        table, without, targets = self._table, self.summary["without"], [*self.summary["targets"], None]
        columns = {
            name: table[name][list(places)].tolist() for name in ("posts", *_FIGURES, "toward", "group")
        }
        rows = []
        for at, place in enumerate(places):
            name, own = table["names"][place], table["ids"][place]
            row = {"author": name or own, "id": own or None, "key": authorship.key_of(own, name)}
            row |= {
                name: None if np.isnan(value := columns[name][at]) else value for name in ("posts", *_FIGURES)
            }
            row |= {"busiest_hour": row["busiest_hour"] and int(row["busiest_hour"])}
            row |= {"lean_target": targets[columns["toward"][at]], "group": columns["group"][at] or None}
            rows.append(row | {"without": without[place] if place < len(without) else None})
        return rows


def _basis(project: Project) -> str:
    return f"{stamps.of(project, 'corpus', 'posts')} {applying.edition(project)}"


def _stamp(project: Project) -> str:
    return f"{stamps.of(project, 'changes', 'votes', 'model')} {_basis(project)}"


def _latest(project: Project) -> Listing | None:
    stored = summaries.get(project, KIND)
    return Listing(project.id, *stored) if stored else None


def current(project: Project, progress: Progress | None = None) -> Listing:
    """With every vote so far. A request to a large project waits only if its posts have changed."""
    listing = _latest(project)
    if listing and listing.summary["basis"] == _basis(project) and execution.would_slow_clicks(project):
        _request_if_behind(project, listing)
        return listing
    estimates.catch_up(project, progress)
    if listing is None or listing.stamp != _stamp(project):
        execution.run_now(KIND, project, progress)
    if (listing := _latest(project)) is None:
        raise Conflict("The authors are being counted again. Try again shortly.")
    return listing


def for_page(project: Project) -> tuple[Listing | None, int | None]:
    """What can be shown at once, and the job to wait for if the posts have changed since."""
    listing = _latest(project)
    is_small = project.last_post_id - project.id_base <= _QUICK_POSTS
    is_quick = is_small and projects.is_small(project, settling.QUICK_VOTES, _QUICK_POSTS)
    is_free = f"{project.id}:corpus" not in execution.mutexes_held()
    if is_quick and is_free and (listing is None or listing.stamp != _stamp(project)):
        execution.run_now(KIND, project)
        listing = _latest(project)
    if listing and listing.summary["basis"] == _basis(project):
        _request_if_behind(project, listing)
        return listing, None
    running = job_queue.active(project.id, KIND, project.variable.number)
    return listing, running[0].id if running else execution.request(KIND, project)


def _request_if_behind(project: Project, listing: Listing) -> None:
    if listing.stamp != _stamp(project) and not job_queue.rests(
        project.id, KIND, _REST, variable=project.variable.number
    ):
        execution.request(KIND, project)


def is_due(project: Project) -> bool:
    """A large project's list is made ahead of the page."""
    if project.last_post_id - project.id_base <= execution.MANY_ITEMS:
        return False
    is_stale = not (summaries.stamp_of(project, KIND) or "").endswith(f" {_basis(project)}")
    return is_stale and not job_queue.rests(project.id, KIND, _REST)


def refresh(project: Project, progress: Progress) -> None:
    """The job's work. It holds the corpus mutex, so that it cannot store a name that was just erased."""
    before, stamp, basis = _latest(project), _stamp(project), _basis(project)
    if before and before.stamp == stamp:
        return
    progress(0.1, "Reading the authors")
    known = authorship.read(project)
    summary: dict[str, Any] = {
        "posts": 0,
        "authors": 0,
        "with_author": 0,
        "groups": [],
        "without": [],
        "targets": [],
    }
    table: column_cache.Arrays = {"names": [], "ids": []}
    table |= dict.fromkeys(("posts", *_FIGURES, "toward", "group"), np.empty(0))
    if known.names:
        summary, table = _work_out(project, known, progress)
    blobs.put(project.id, name := f"{KIND}/{secrets.token_hex(8)}", column_cache.to_bytes(table))
    # A page that is loading just now may still read the previous list.
    previous = before.summary["blob"] if before else None
    summaries.put(project, KIND, summary | {"basis": basis, "blob": name, "previous": previous}, stamp)
    if before and before.summary["previous"]:
        blobs.delete(project.id, before.summary["previous"])


def _work_out(
    project: Project, known: authorship.Authors, progress: Progress
) -> tuple[dict[str, Any], column_cache.Arrays]:
    (timeline, numbers), size = queries.timeline(project, known), len(known.names)
    own = activity(timeline, size)
    order = np.argsort(-own.posts, kind="stable")[: np.count_nonzero(own.posts)]
    progress(0.4, "Looking for groups")
    groups = find_groups(timeline, size)
    group = np.zeros(size, np.int32)
    for number, each in enumerate(groups[:MAX_GROUPS], 1):
        group[each.authors] = number
    progress(0.6, "Estimating without the busiest")
    choices = estimates.choices_of(project)
    estimator = estimates.estimator_for(project, replace(choices, needs_posts=True), with_authors=True)
    lean, toward = effects.leans(estimator, size)
    busiest = order[:AUTHORS_WITH_EFFECT].tolist()
    without = effects.without(
        estimator, [*([each] for each in busiest), *(g.authors for g in groups[:GROUPS_WITH_EFFECT])]
    )
    described = _described(project, groups[:MAX_GROUPS], known, timeline, numbers)
    for entry, rows in zip(described, without[len(busiest) :], strict=False):
        entry["without"] = rows
    summary = {
        "posts": len(numbers),
        "authors": len(order),
        "with_author": int(own.posts.sum()),
        "busiest_ten": int(own.posts[order[:10]].sum()),
        "has_times": bool(timeline.clocked().any()),
        "counting": estimates.COUNTED[choices.counting],
        "targets": estimator.population.targets,
        "without": without[: len(busiest)],
        "groups": described,
        "all_groups": len(groups),
    }
    share = own.posts / max(len(numbers), 1)
    arrays = own._asdict() | {"share": share, "lean": lean, "toward": toward.astype(np.int32), "group": group}
    table = {name: values[order] for name, values in arrays.items()}
    return summary, table | {
        kind: [getattr(known, kind)[each] for each in order.tolist()] for kind in ("names", "ids")
    }


def _described(
    project: Project, groups: list[Group], known: authorship.Authors, timeline: Timeline, numbers: Any
) -> list[dict[str, Any]]:
    post_ids = {
        one.post: project.id_base + int(numbers[one.post]) for each in groups for one in each.examples
    }
    texts = queries.texts(list(post_ids.values()))
    return [
        each._asdict()
        | {
            "group": number,
            "authors": [*map(known.shown, each.authors)],
            "keys": [*map(known.key, each.authors)],
            "share": each.posts / len(numbers),
            "without": None,
            "examples": [
                {
                    "text": texts[post_ids[post]][:500],
                    "time": timeline.time[post],
                    "accounts": n,
                    "seconds": seconds,
                }
                for post, n, seconds in each.examples
            ],
        }
        for number, each in enumerate(groups, 1)
    ]
