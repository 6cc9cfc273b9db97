"""Reading the suggested aliases, and accepting or dismissing one. `suggesting` makes the list."""

from collections.abc import Iterable, Sequence
from typing import Any

import orjson
from sqlalchemy import select
from xxhash import xxh3_64_hexdigest

from labeling.corpus import targets as aliasing
from labeling.errors import InputError
from labeling.names import comparable
from webapp.corpus import corpus
from webapp.db import summaries
from webapp.db.database import db, writing
from webapp.db.scanning import among
from webapp.db.tables.corpus import Post, Target
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import Conflict
from webapp.exclusions import applying
from webapp.projects import audit, projects, stamps
from webapp.runner import execution, job_queue
from webapp.runner.registry import Progress
from webapp.targets import targets

KIND = "suggestions"
MAX_DISMISSED = 2000
_REST, _LEAST_REST_SECONDS = 20, 600
_LONGEST_EXAMPLE = 400

Terms = Iterable[tuple[str, str]]
"""Pairs of a target's name and a term."""


def current(project: Project, progress: Progress | None = None) -> dict[str, Any]:
    """A request to a large project gets the last list, and asks for the next."""
    if execution.would_slow_clicks(project) and (found := for_page(project)[0]):
        return found
    if summaries.stamp_of(project.whole, KIND) != stamp(project):
        execution.run_now(KIND, project.whole, progress)
    if (found := _latest(project)) is None:
        raise Conflict("The posts have changed meanwhile. Try again shortly.")
    return found


def for_page(project: Project) -> tuple[dict[str, Any] | None, int | None]:
    """The stored list, and the job that makes a newer one, if any."""
    found = _latest(project)
    if found and summaries.stamp_of(project.whole, KIND) == stamp(project):
        return found, None
    running = job_queue.active(project.id, KIND)
    # Where posts keep coming, a page that reloads after each job would ask for jobs without end.
    if running or not (found and job_queue.rests(project.id, KIND, _REST)):
        return found, running[0].id if running else execution.request(KIND, project.whole)
    return found, None


def count_rising(project: Project) -> int:
    found = _latest(project, with_examples=False)
    return sum(bool(each["trend"]) for each in found["suggestions"]) if found else 0


def is_due(project: Project) -> bool:
    if job_queue.rests(project.id, KIND, _REST, _LEAST_REST_SECONDS):
        return False
    has_work = project.last_item_id > project.id_base and projects.count(project, Target)
    return bool(has_work) and summaries.stamp_of(project, KIND) != stamp(project)


def stamp(project: Project) -> str:
    dismissed = xxh3_64_hexdigest(orjson.dumps([target.dismissed for target in corpus.targets(project)]))
    return f"{stamps.of(project, 'changes', 'posts')} {applying.edition(project)} {dismissed}"


def exclusions_in_force(project: Project) -> list[int]:
    return [row.id for row in applying.in_force(project)]


def aliases_with(project: Project, terms: Terms) -> dict[str, list[str]]:
    """These targets' aliases as they would be."""
    wanted: dict[str, list[str]] = {}
    for name, term in terms:
        target = corpus.target_named(project, name)
        wanted.setdefault(target.name, list(target.aliases)).append(_checked(term))
    return wanted


def accept(project: Project, actor: Member | None, target: str, term: str) -> None:
    """Then call `targets.request_update`."""
    with writing():
        projects.touch(project)
        for name, aliases in aliases_with(project, [(target, term)]).items():
            targets.save(project, actor, name, aliases, was=name)


def dismiss(project: Project, actor: Member | None, target: str, term: str) -> None:
    with writing():
        name = corpus.target_named(project, target).name
        query = select(Target).filter_by(project_id=project.id, name=name).with_for_update()
        row = db.session.scalars(query.execution_options(populate_existing=True)).one()
        dismissed = sorted({*(row.dismissed or ()), comparable(_checked(term))})
        if len(dismissed) > MAX_DISMISSED:
            raise InputError(f"A target can have {MAX_DISMISSED:,} dismissed suggestions.")
        row.dismissed = dismissed
        audit.record(project, actor, "target", f"Dismissed an alias that was suggested for {name}.")


def decide_now(
    project: Project, accepted: Sequence[tuple[str, str]], dismissed: Terms, progress: Progress
) -> dict[str, Any] | None:
    """Save all these decisions or none, and bring the items in line in this process."""
    with writing():
        for target, term in accepted:
            accept(project, None, target, term)
        for target, term in dismissed:
            dismiss(project, None, target, term)
    return execution.run_now("retarget", project, progress, remove=None) if accepted else None


def _checked(term: str) -> str:
    if not (parsed := aliasing.parse_aliases([term])):
        raise InputError("Give the term: a hashtag, a handle or a nickname.")
    return parsed[0]


def _latest(project: Project, with_examples: bool = True) -> dict[str, Any] | None:
    """Without what has been decided since. A list that counted posts which are now excluded is not shown."""
    stored = summaries.get(project.whole, KIND)
    if stored is None or not set(exclusions_in_force(project)) <= set(stored.data["exclusions"]):
        return None
    known, rows = corpus.targets(project), stored.data["suggestions"]
    by_id = {target.id: target for target in known}
    matcher = aliasing.Matcher(corpus.as_aliases(known) if rows else [])
    matches = matcher.match([row["term"] for row in rows])
    rows = [
        row | {"target": target.name}
        for row, matched in zip(rows, matches, strict=True)
        if (target := by_id.get(row["target"])) and not matched.any()
        if comparable(row["term"]) not in (target.dismissed or ())
    ]
    if with_examples:
        # They are stored by id, so that a post that is deleted or taken back goes from here too.
        wanted = among(Post.id, [row["example"] for row in rows])
        texts = dict(
            db.session.execute(select(Post.id, Post.text).where(wanted, Post.excluded.is_(None))).all()
        )
        rows = [row | {"example": texts.get(row["example"], "")[:_LONGEST_EXAMPLE] or None} for row in rows]
    return {"suggestions": rows, "estimated": stored.data["estimated"], "as_of": stored.made_at}
