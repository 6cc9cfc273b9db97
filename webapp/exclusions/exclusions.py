"""Preview, add, undo and list exclusions.

What a user typed is a mapping with any of "authors", "import", "where", "search", "from", "to" and "reason".
"""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import func, select, update

from labeling.arrays import Flags, distinct
from labeling.errors import InputError
from webapp.corpus import authorship, columns, corpus, working_part
from webapp.db.database import db, writing
from webapp.db.scanning import among
from webapp.db.tables.corpus import Exclusion, Post
from webapp.db.tables.labelling import Tally
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import Conflict, NotFound
from webapp.exclusions import applying, rules
from webapp.exclusions.applying import ERASED, IN_FORCE, UNDONE
from webapp.exclusions.rules import Coverage, Rule
from webapp.projects import audit
from webapp.runner import execution
from webapp.runner.registry import Progress

Typed = Mapping[str, Any]
_EXAMPLES = 5


def preview(
    project: Project, typed: Typed, progress: Progress | None = None, undo: bool = False
) -> dict[str, Any]:
    """What excluding would take out, or what undoing would bring back."""
    if not undo:
        rules.common_part(project, typed)
    return execution.run_now("preview-exclusion", project, progress, typed=dict(typed), undo=undo)


def request_preview(project: Project, typed: Typed) -> int | None:
    """The job for a page to follow, or None where `preview` is quick."""
    rules.common_part(project, typed)
    is_slow = execution.would_slow_clicks(project)
    return execution.request("preview-exclusion", project, typed=dict(typed), undo=False) if is_slow else None


def request(project: Project, actor: Member, typed: Typed) -> int:
    """Queue the job that excludes, and return its id."""
    rules.common_part(project, typed)
    return execution.request("exclude", project, typed=dict(typed), actor=actor.id)


def request_undo(project: Project, actor: Member, number: int, together: bool = False) -> int:
    """`together` also undoes those that were added with it."""
    _to_undo(project, typed := {"number": number, "together": together})
    return execution.request("exclude", project, typed=typed, undo=True, actor=actor.id)


def change_now(project: Project, typed: Typed, progress: Progress, undo: bool = False) -> dict[str, Any]:
    return execution.run_now("exclude", project, progress, typed=dict(typed), undo=undo)


def run_preview(project: Project, typed: Typed, undo: bool) -> dict[str, Any]:
    if undo:
        return _effect(project, [Rule.from_json(row.rule) for row in _to_undo(project, typed)], undo)
    return _effect(project, _to_add(project, typed), undo)


def add(project: Project, actor: Member | None, typed: Typed, progress: Progress) -> dict[str, Any]:
    """The job's work. A rule that is in force already is not added again."""
    progress(0.0, "Finding the posts")
    wanted = _to_add(project, typed)
    effect, known = _effect(project, wanted, False), _by_meaning(project, applying.in_force(project))
    same = {"project_id": project.id, "status": IN_FORCE, "created_at": time.time()}
    reason = (typed.get("reason") or "").strip()
    if rows := [Exclusion(rule=r.as_json(), reason=reason, **same) for r in wanted if r.meaning not in known]:
        with writing():
            db.session.add_all(rows)
            db.session.flush()
            _log(project, actor, "Excluded", effect, rows)
    applying.apply(project, progress)
    return effect


def undo(project: Project, actor: Member | None, typed: Typed, progress: Progress) -> dict[str, Any]:
    progress(0.0, "Finding the posts")
    rows = _to_undo(project, typed)
    effect = _effect(project, [Rule.from_json(row.rule) for row in rows], True)
    with writing():
        db.session.execute(
            update(Exclusion).where(Exclusion.id.in_([row.id for row in rows])).values(status=UNDONE)
        )
        _log(project, actor, "Brought back", effect, rows)
    applying.apply(project, progress)
    return effect


def listed(project: Project, limit: int | None = None, offset: int = 0) -> list[dict[str, Any]]:
    """Newest first."""
    query = select(Exclusion).filter_by(project_id=project.id).order_by(Exclusion.id.desc())
    rows = db.session.scalars(query.limit(limit).offset(offset).execution_options(populate_existing=True))
    return [
        {
            "number": row.id,
            **{name: getattr(row, name) for name in ("status", "posts", "reason", "created_at")},
        }
        | {"rule": "erased on request" if row.status == ERASED else Rule.from_json(row.rule).describe()}
        for row in rows
    ]


def left_out(project: Project) -> dict[str, Any]:
    """Counts for a report. They name no author."""
    posts, items = corpus.count_excluded(project)
    kinds: dict[str, dict[str, int]] = {}
    for row in applying.in_force(project):
        kind = kinds.setdefault(Rule.from_json(row.rule).describe(in_public=True), {"rules": 0, "posts": 0})
        kind.update(rules=kind["rules"] + 1, posts=kind["posts"] + row.posts)
    erased = select(func.sum(Exclusion.posts)).filter_by(project_id=project.id, status=ERASED)
    by_kind = [{"kind": name, **counts} for name, counts in kinds.items()]
    return {"posts": posts, "items": items, "erased": int(db.session.scalar(erased) or 0), "kinds": by_kind}


def _rules_in_force(project: Project) -> list[Rule]:
    return [Rule.from_json(row.rule) for row in applying.in_force(project)]


def _by_meaning(project: Project, rows: Sequence[Exclusion]) -> dict[Any, list[Exclusion]]:
    """An author who was excluded by name may have gained an id since."""
    authors, found = authorship.read(project), defaultdict(list)
    for row in rows:
        rule = Rule.from_json(row.rule)
        keys: list[str | None] = [*map(authors.key, authors.keyed(rule.author or ""))]
        for key in keys or [rule.author]:
            found[replace(rule, author=key).meaning].append(row)
    return found


def _to_add(project: Project, typed: Typed) -> list[Rule]:
    wanted = rules.from_typed(project, typed)
    columns.matching(project, columns.parse(wanted[0].where))  # refuses a mistyped column or value
    return wanted


def _to_undo(project: Project, typed: Typed) -> Sequence[Exclusion]:
    """By number, or by what they say, or else those that were added last."""
    rows = applying.in_force(project)
    if (number := typed.get("number")) is not None:
        if not (found := [row for row in rows if row.id == number]):
            raise NotFound(f"The project has no exclusion {number} in force.")
        return (
            [row for row in rows if row.created_at == found[0].created_at] if typed.get("together") else found
        )
    if not rows:
        raise Conflict("No exclusion is in force.")
    if not any(value for name, value in typed.items() if name != "reason"):
        return [row for row in rows if row.created_at == rows[-1].created_at]
    stored, found = _by_meaning(project, rows), []
    for rule in rules.from_typed(project, typed):
        if not (same := stored.get(rule.meaning)):
            raise NotFound(
                f"No exclusion of the posts {rule.describe()} is in force. Give its number (--number)."
            )
        found += same
    return found


def _effect(project: Project, changed: Sequence[Rule], undo: bool) -> dict[str, Any]:
    """The difference between the rules in force with these rules and without them."""
    db.session.refresh(project.whole)
    base, now = project.id_base, _rules_in_force(project)
    others = [rule for rule in now if rule not in changed] if undo else now
    posts, items = corpus.post_items(project, with_excluded=True)
    everything = rules.marked(project, posts)
    without = Coverage(project, others).of(others, everything)[0]
    coverage = Coverage(project, [*others, *changed])
    covered = coverage.of(changed, everything)[0]
    if not (undo or covered.any() or (changed[0].author and working_part.in_use(project))):
        raise InputError(
            f"There are no posts {changed[0].describe()}."
            + " Posts that another import also has do not count." * bool(changed[0].import_id)
        )
    # Excluding a second import can also take out the posts that it shared with the first.
    both = covered | (coverage.of(others, everything)[0] if changed[0].import_id else without)
    moved = both & ~without
    item_ids = np.setdiff1d(distinct(items[moved[posts - base]]), items[~both[posts - base]])
    return {
        **describe_posts(project, moved, item_ids),
        "share": int(moved.sum()) / max(int((everything & ~without).sum()), 1),
        "covered_by_others": int((covered & without).sum()),
    }


def describe_posts(project: Project, posts: Flags, item_ids: Any) -> dict[str, Any]:
    """For a preview: these posts, and the items that go or come with them."""
    numbers, authors = np.flatnonzero(posts), authorship.read(project)
    labelled = select(func.count(Tally.item_id.distinct())).where(
        among(Tally.item_id, item_ids), (Tally.votes > 0) | Tally.label.is_not(None)
    )
    shown = among(Post.id, numbers[:: len(numbers) // _EXAMPLES or 1][:_EXAMPLES] + project.id_base)
    examples = db.session.execute(select(Post.author, Post.text).where(shown).order_by(Post.id))
    return {
        "posts": len(numbers),
        "authors": int((distinct(authors.of(numbers)) != authorship.NOBODY).sum()),
        "items": len(item_ids),
        "labelled": db.session.scalar(labelled) or 0,
        "examples": [{"author": author, "text": text[:500]} for author, text in examples],
    }


def _log(project: Project, actor: Member | None, verb: str, effect: Typed, rows: Sequence[Exclusion]) -> None:
    """Without names, so that erasing an author need not rewrite the log."""
    kind = Rule.from_json(rows[0].rule).describe(in_public=True)
    which = f"exclusion {rows[0].id}"
    if len(rows) > 1:
        kind, which = (
            kind.replace("an author", f"{len(rows)} authors"),
            f"{len(rows)} exclusions from {rows[0].id} on",
        )
    counts = f"{effect['posts']:,} posts and {effect['items']:,} items"
    audit.record(project, actor, "posts", f"{verb} the posts {kind}: {counts} ({which}).")
