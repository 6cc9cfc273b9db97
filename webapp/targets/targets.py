"""Add and edit targets. Items follow the aliases: those that no longer match are retired with their votes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from labeling.corpus import limits
from labeling.corpus import targets as aliasing
from labeling.corpus.copies import essences
from labeling.errors import InputError
from webapp.accounts.names import clean_name
from webapp.corpus import corpus, import_records
from webapp.db import summaries
from webapp.db.batching import Ids
from webapp.db.database import db, writing
from webapp.db.tables.corpus import Target
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import Conflict
from webapp.models.queries import training_data
from webapp.projects import audit, projects
from webapp.runner import execution, job_queue
from webapp.targets import queries

PREVIEW_ITEMS = 10_000
_EXAMPLES = 5


def listed(project: Project) -> list[dict[str, Any]]:
    counts = item_counts(project)
    return [
        {"name": target.name, "aliases": target.aliases, "items": counts.get(str(target.id), 0)}
        for target in corpus.targets(project)
    ]


def item_counts(project: Project) -> dict[str, int]:
    """By target id. They are counted once for each state of the corpus."""
    update = job_queue.latest(project.id, "retarget")
    stamp = f"{training_data.corpus_state(project)} {update and (update.id, update.status)}"
    kept = summaries.get(project, "target-items")
    if kept and kept.stamp == stamp:
        return kept.data
    counts = {str(target_id): count for target_id, count in queries.item_counts(project).items()}
    summaries.put(project, "target-items", counts, stamp)
    return counts


def _checked(name: str, aliases: str | Iterable[str]) -> aliasing.Target:
    if not any(map(str.isalnum, name := clean_name(name))):
        raise InputError("A target's name needs a letter or a digit.")
    return aliasing.Target(name, aliasing.parse_aliases(aliases))


def save(
    project: Project,
    actor: Member | None,
    name: str,
    aliases: str | Iterable[str] = (),
    was: str | None = None,
) -> None:
    """Add a target, or change the one called `was` (else `name`). Follow it with the "retarget" job."""
    wanted = _checked(name, aliases)
    with writing():
        projects.touch(project)
        target, namesake = (
            corpus.target_named(project, was) if was else corpus.find_target(project, name),
            corpus.find_target(project, name),
        )
        if namesake not in (None, target):
            raise Conflict(f"There is a target called “{wanted.name}” already.")
        if target is None:
            if len(corpus.targets(project)) >= limits.MAX_TARGETS:
                raise InputError(f"A project can have {limits.MAX_TARGETS} targets.")
            db.session.add(target := Target(project_id=project.id))
        target.name, target.aliases = wanted.name, list(wanted.aliases)
        audit.record(
            project,
            actor,
            "target",
            f"Target {wanted.name}, with the aliases: {', '.join(wanted.aliases) or 'none'}.",
        )


def request_update(project: Project) -> int:
    return execution.request("retarget", project)


def check_removable(project: Project, name: str) -> Target:
    target = corpus.target_named(project, name)
    if queries.has_labels(project, target.id):
        raise Conflict(
            f"{target.name} cannot be removed, because items about it have votes or gold. "
            "To leave it out of the estimates, take it out of the race there."
        )
    return target


def preview(
    project: Project, name: str, aliases: str | Iterable[str], was: str | None = None
) -> dict[str, Any]:
    """What saving would change. In a large corpus, counts are scaled up from a sample."""
    wanted, before = _checked(name, aliases), corpus.find_target(project, was or name)
    sampled, step = queries.sample(project, PREVIEW_ITEMS)
    named_ids = in_named_imports(project, np.array([row.id for row in sampled], np.int64))
    rows = [row for row, is_named in zip(sampled, named_ids, strict=True) if not is_named and not row.retired]
    first: dict[int, str] = {}
    for row in rows:
        first.setdefault(row.fingerprint, row.text)
    cores = essences(texts := list(first.values()))
    each = [aliasing.Target(wanted.name), *(aliasing.Target("", (alias,)) for alias in wanted.aliases)]
    by_alias = aliasing.Matcher(each).match(cores)
    now = np.asarray(by_alias.any(axis=1))
    earlier = aliasing.Matcher(corpus.as_aliases([before] if before else [])).match(cores).any(axis=1)
    matches = dict(zip(first, now.tolist(), strict=True))
    own = before.id if before else -1
    # A match takes the place of an item without a target, and an item of this target needs one.
    retiring = [
        row for row in rows if row.labelled and row.target_id == (None if matches[row.fingerprint] else own)
    ]

    def part(chosen: Any) -> dict[str, Any]:
        return {
            "count": int(chosen.sum() * step),
            "examples": [texts[at] for at in np.flatnonzero(chosen)[:_EXAMPLES]],
        }

    return {
        "texts": int(len(texts) * step),
        "estimated": step > 1,
        "named_by_column": int(named_ids.sum() * step),
        "matches": int(now.sum() * step),
        "aliases": [
            {"alias": alias, "matches": int(count * step)}
            for alias, count in zip((wanted.name, *wanted.aliases), map(np.sum, by_alias.T), strict=True)
        ],
        "gained": part(now & ~earlier),
        "lost": part(earlier & ~now),
        "labelled_to_retire": int(len(retiring) * step),
    }


def in_named_imports(project: Project, item_ids: Ids) -> Any:
    """Items whose target came from a column are not subject to aliases."""
    inside = np.zeros(len(item_ids), bool)
    for record in import_records.listed(project):
        if record.status == "done" and record.added["named_targets"]:
            after, last = record.added["items"]
            inside |= (item_ids > after) & (item_ids <= last)
    return inside
