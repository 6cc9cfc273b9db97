"""Add and edit targets. Items follow the aliases: those that no longer match are retired with their votes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sqlalchemy import delete

from labeling.corpus import limits
from labeling.corpus import targets as aliasing
from labeling.corpus.copies import essences
from labeling.corpus.keys import NO_TARGET, KeyIndex, item_keys
from labeling.corpus.label_names import spelling
from labeling.errors import InputError
from webapp.actions.accounts import clean_name
from webapp.errors import Conflict, NotFound
from webapp.runner import execution
from webapp.runner.registry import Progress
from webapp.store import audit, corpus, imports, jobs, projects, strata, summaries, training_data
from webapp.store import targets as stored
from webapp.store.corpus import Ids
from webapp.store.database import db, writing
from webapp.store.tables.corpus import Target
from webapp.store.tables.people import Member
from webapp.store.tables.projects import Project

PREVIEW_ITEMS = 10_000
_EXAMPLES = 5


def find(project: Project, name: str) -> Target | None:
    return next(
        (target for target in corpus.targets(project) if spelling(target.name) == spelling(name)), None
    )


def named(project: Project, name: str) -> Target:
    if (target := find(project, name)) is None:
        raise NotFound(f"The project has no target “{name}”.")
    return target


def listed(project: Project) -> list[dict[str, Any]]:
    counts = item_counts(project)
    return [
        {"name": target.name, "aliases": target.aliases, "items": counts.get(str(target.id), 0)}
        for target in corpus.targets(project)
    ]


def item_counts(project: Project) -> dict[str, int]:
    """By target id. They are counted once for each state of the corpus."""
    update = jobs.latest(project.id, "retarget")
    stamp = f"{training_data.corpus_state(project)} {update and (update.id, update.status)}"
    kept = summaries.get(project, "target-items")
    if kept and kept.stamp == stamp:
        return kept.data
    counts = {str(target_id): count for target_id, count in stored.item_counts(project).items()}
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
    projects.check_open(project)
    wanted = _checked(name, aliases)
    with writing():
        projects.touch(project)
        target, namesake = named(project, was) if was else find(project, name), find(project, name)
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
    projects.check_open(project)
    target = named(project, name)
    if stored.has_labels(project, target.id):
        raise Conflict(
            f"{target.name} cannot be removed, because items about it have votes or gold. "
            "To leave it out of the estimates, take it out of the race there."
        )
    return target


def preview(
    project: Project, name: str, aliases: str | Iterable[str], was: str | None = None
) -> dict[str, Any]:
    """What saving would change. In a large corpus, counts are scaled up from a sample."""
    wanted, before = _checked(name, aliases), find(project, was or name)
    sampled, step = stored.sample(project, PREVIEW_ITEMS)
    named_ids = _in_named_imports(project, np.array([row.id for row in sampled], np.int64))
    rows = [row for row, is_named in zip(sampled, named_ids, strict=True) if not is_named and not row.retired]
    first: dict[int, str] = {}
    for row in rows:
        first.setdefault(row.fingerprint, row.text)
    cores = essences(texts := list(first.values()))
    each = [aliasing.Target(wanted.name), *(aliasing.Target("", (alias,)) for alias in wanted.aliases)]
    by_alias = aliasing.Matcher(each).match_essences(cores)
    now = np.asarray(by_alias.any(axis=1))
    earlier = (
        aliasing.Matcher(corpus.as_aliases([before] if before else [])).match_essences(cores).any(axis=1)
    )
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


def _in_named_imports(project: Project, item_ids: Ids) -> Any:
    """Items whose target came from a column are not subject to aliases."""
    inside = np.zeros(len(item_ids), bool)
    for record in imports.listed(project):
        if record.status == "done" and record.added["named_targets"]:
            after, last = record.added["items"]
            inside |= (item_ids > after) & (item_ids <= last)
    return inside


def apply(project: Project, progress: Progress, remove: str | None = None) -> dict[str, Any]:
    """The job's work: give each text the items that the aliases call for. Running it again is safe."""
    imports.sweep(project)
    if remove and find(project, remove):
        with writing():
            projects.touch(project)
            db.session.execute(delete(Target).filter_by(id=check_removable(project, remove).id))
            audit.record(project, None, "target", f"Removed the target {remove}.")
    targets = corpus.targets(project)
    ids, fingerprints, places, retired, unmatched = corpus.items(project, [target.id for target in targets])
    subject = (~_in_named_imports(project, ids) | (places == corpus.REMOVED_TARGET)) & (retired <= unmatched)
    # One item speaks for each text.
    speakers = np.flatnonzero(subject)[np.sort(np.unique(fingerprints[subject], return_index=True)[1])]
    matcher, found = aliasing.Matcher(corpus.as_aliases(targets)), [np.empty((2, 0), np.int64)]
    for number, texts in enumerate(stored.texts(ids[speakers])):
        progress(0.6 * number * corpus.WINDOW / len(speakers), "Matching aliases")
        about = matcher.match(texts)
        rows, columns = np.nonzero(np.column_stack([~about.any(axis=1), about]))
        found.append(np.array([speakers[rows + number * corpus.WINDOW], columns + NO_TARGET]))
    originals, wanted_places = np.concatenate(found, axis=1)

    index, keys = KeyIndex(), item_keys(fingerprints, places)
    index.load(keys, np.arange(len(ids)))
    existing = index.find(item_keys(fingerprints[originals], wanted_places))
    # By key, since copies that got their text after their votes are separate items.
    is_wanted = np.isin(index.find(keys), existing)
    new_ids = _add_items(project, ids[originals[existing < 0]], wanted_places[existing < 0], targets)
    arriving = np.concatenate([ids[is_wanted & (unmatched > 0)], new_ids])
    leaving = ids[subject & ~is_wanted & (retired == 0)]

    progress(0.7, "Updating items")
    arriving_texts = np.concatenate(
        [fingerprints[is_wanted & (unmatched > 0)], fingerprints[originals[existing < 0]]]
    )
    _share_posts(project, ids[subject], fingerprints[subject], arriving, arriving_texts)
    stored.set_unmatched(project, arriving, False)
    stored.set_unmatched(project, leaving, True)
    with writing():
        projects.touch(project)
    strata.refresh(project)
    return {"added": len(arriving), "retired": len(leaving), "labelled": stored.count_labelled(leaving)}


def _add_items(project: Project, originals: Ids, places: Ids, targets: list[Target]) -> Ids:
    first, target_ids = project.last_item_id + 1, [*(target.id for target in targets), None]
    stored.copy_items(originals, [target_ids[place] for place in places.tolist()], first)
    new_ids = first + np.arange(len(originals))
    prepared = strata.prepare(project, new_ids)
    with writing():
        projects.touch(project)
        project.last_item_id = first + len(new_ids) - 1
        strata.publish(project, prepared)
    return new_ids


def _share_posts(project: Project, ids: Ids, fingerprints: Ids, arriving: Ids, arriving_texts: Ids) -> None:
    """Link each arriving item to all the posts of its text. `ids` are sorted."""
    if not len(arriving):
        return
    posts, items = corpus.links(project)
    known = np.isin(items, ids)
    posts, texts = posts[known], fingerprints[np.searchsorted(ids, items[known])]
    order = np.argsort(arriving_texts)
    start, end = (np.searchsorted(arriving_texts[order], texts, side) for side in ("left", "right"))
    for turn in range(int((end - start).max(initial=0))):
        more = np.flatnonzero(start + turn < end)
        for part in np.array_split(more, len(more) // 100_000 + 1):
            corpus.write_links(
                np.column_stack([posts[part], arriving[order[start[part] + turn]]]), may_exist=True
            )
