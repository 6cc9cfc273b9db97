"""Add and edit targets. Items follow the aliases: those that no longer match are retired with their votes."""

from collections.abc import Iterable
from typing import Any

from labeling.corpus import limits
from labeling.corpus import targets as aliasing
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
from webapp.exclusions import applying
from webapp.projects import audit, projects, stamps
from webapp.runner import execution
from webapp.runner.registry import Progress
from webapp.targets import queries


def listed(project: Project) -> list[dict[str, Any]]:
    counts = item_counts(project)
    return [
        {"name": target.name, "aliases": target.aliases, "items": counts.get(str(target.id), 0)}
        for target in corpus.targets(project)
    ]


def item_counts(project: Project, afresh: bool = False) -> dict[str, int]:
    """By target id. They are counted when items come or go, and `afresh` when aliases have retired some."""
    stamp = stamps.of(project, "corpus") + applying.edition(project)
    kept = summaries.get(project, "target-items")
    if kept and kept.stamp == stamp and not afresh:
        return kept.data
    counts = {str(target_id): count for target_id, count in queries.item_counts(project).items()}
    summaries.put(project, "target-items", counts, stamp)
    return counts


def planned(
    project: Project, name: str, aliases: str | Iterable[str] | None, was: str | None, only_new: bool
) -> tuple[Target | None, aliasing.Target]:
    """The target that `save` would change, if any, and what it would become."""
    if not any(map(str.isalnum, name := clean_name(name))):
        raise InputError("A target's name needs a letter or a digit.")
    namesake = corpus.find_target(project, name)
    target = corpus.target_named(project, was, by_alias=False) if was else None if only_new else namesake
    if namesake and namesake is not target:
        raise Conflict(f"There is a target called “{namesake.name}” already. Edit that one instead.")
    if target is None and len(corpus.targets(project)) >= limits.MAX_TARGETS:
        raise InputError(f"A project can have {limits.MAX_TARGETS} targets.")
    kept = target.aliases if target else ()
    return target, aliasing.Target(name, aliasing.parse_aliases(kept if aliases is None else aliases))


def save(
    project: Project,
    actor: Member | None,
    name: str,
    aliases: str | Iterable[str] | None = None,
    was: str | None = None,
    only_new: bool = False,
) -> None:
    """Change the target called `was`, or else `name` unless `only_new`, or add one. Then `request_update`.

    Given aliases replace the target's own.
    """
    with writing():
        projects.touch(project)
        target, wanted = planned(project, name, aliases, was, only_new)
        db.session.add(target := target or Target(project_id=project.id))
        target.name, target.aliases = wanted.name, list(wanted.aliases)
        listing = ", ".join(wanted.aliases) or "none"
        audit.record(project, actor, "target", f"Target {wanted.name}, with the aliases: {listing}.")


def change_now(
    project: Project, wanted: Iterable[tuple[str, str | None]], remove: str | None, progress: Progress
) -> dict[str, Any]:
    """Save all these names and aliases or none, and bring the items in line in this process."""
    if remove:
        check_removable(project, remove)
    with writing():
        for name, aliases in wanted:
            save(project, None, name, aliases)
    return execution.run_now("retarget", project, progress, remove=remove)


def request_update(project: Project) -> int:
    return execution.request("retarget", project)


def request_removal(project: Project, name: str) -> int:
    return execution.request("retarget", project, remove=check_removable(project, name).name)


def check_removable(project: Project, name: str) -> Target:
    target = corpus.target_named(project, name, by_alias=False)
    if queries.has_labels(project, target.id):
        raise Conflict(
            f"{target.name} cannot be removed, because items about it have votes or gold. "
            "To leave it out of the estimates, take it out of the race there."
        )
    return target


def named_by_column(project: Project, item_ids: Ids) -> Any:
    """Items whose target came from a column are not subject to aliases."""
    # Its items can outlive an import that was taken back.
    named = [record for record in import_records.listed(project) if record.added.get("named_targets")]
    return import_records.brought(named, "items", item_ids)
