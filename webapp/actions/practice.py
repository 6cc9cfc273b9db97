"""The practice round gives known answers away, so its answers are never stored as votes."""

import time

from labeling.errors import InputError
from webapp.actions import adjudication
from webapp.errors import NotFound
from webapp.store import audit, practice, projects
from webapp.store.database import db, writing
from webapp.store.tables.labelling import KnownAnswer
from webapp.store.tables.people import Member
from webapp.store.tables.projects import Project

MAX_EXERCISES = 50
MAX_NOTE = 500


def add(project: Project, actor: Member | None, item_id: int, label: int, note: str = "") -> None:
    if not 0 <= label < len(project.label_list):
        raise InputError("Choose the answer that annotators should give.")
    if len(note) > MAX_NOTE:
        raise InputError(f"An explanation has at most {MAX_NOTE} characters.")
    with writing():
        projects.touch(project)
        if practice.item(project, item_id) is None:
            raise NotFound("There is no such tweet in this project.")
        if len(practice.exercises(project)) >= MAX_EXERCISES:
            raise InputError(f"A practice round has at most {MAX_EXERCISES} tweets.")
        adjudication.decide(project, actor, item_id, project.labels[label].name)
        db.session.merge(
            KnownAnswer(item_id=item_id, project_id=project.id, practice=True, note=note.strip())
        )
        audit.record(project, actor, "settings", f"Put item {item_id} in the practice round.")


def remove(project: Project, actor: Member, item_id: int) -> None:
    with writing():
        if practice.item(project, item_id) is None:
            raise NotFound("There is no such tweet in this project.")
        practice.remove(project, item_id)
        audit.record(project, actor, "settings", f"Took item {item_id} out of practice.")


def finish(member: Member) -> None:
    with writing():
        member.practised_at = member.practised_at or time.time()
