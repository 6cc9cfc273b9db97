"""Changing a project's questions, without harm to the votes. The rules are `labeling.question_changes`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from sqlalchemy import delete, select

from labeling.labels import Label
from labeling.question_changes import revise
from labeling.questions import Codebook, Question
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Claim, Decision, Tally, Vote
from webapp.db.tables.models import Model
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.db.tables.server import Summary
from webapp.models import sources
from webapp.projects import audit, guidelines, projects, questions
from webapp.runner import job_queue

# What a label counts as: its polarity, and whether it is political.
MEANINGS = {"none": (0, True), "positive": (1, True), "negative": (-1, True), "not-political": (0, False)}


def meaning_of(label: Label) -> str:
    return next(name for name, meaning in MEANINGS.items() if meaning == (label.polarity, label.political))


def change(
    project: Project,
    actor: Member | None,
    edit: Callable[[list[Question]], Sequence[Question]],
    fixed: Collection[int] = (),
) -> None:
    """`edit` gets the questions as they are once the project is locked, and returns the whole new list.

    The `fixed` variables keep their labels in place even if unused. Items come back for a new question when
    the project next settles.
    """
    with writing():
        projects.touch(project)
        db.session.refresh(project)
        before, used = project.codebook, in_use(project) | set(fixed)
        after = revise(before, edit(list(before.questions)), used)
        if after.questions == before.questions:
            return
        for text in _differences(before, after):
            audit.record(project, actor, "settings", text)
        for number in before.variables.keys() - after.variables.keys():
            _forget(questions.about(project, number))
        staying = [each for each in after.questions if each.numbers[0] in before.variables]
        guidelines.keep_examples_of(project, actor, staying)
        project.questions = after.as_stored()


def change_one(project: Project, actor: Member | None, edit: Callable[[Question], Question]) -> None:
    """Of the question that the project stands for."""
    name, fixed = project.variable.question.name, project.variable.question.numbers
    change(project, actor, lambda now: [edit(each) if each.name == name else each for each in now], fixed)


def in_use(project: Project) -> set[int]:
    """The variables whose labels something stored, or on its way, refers to by number."""
    if any(job.kind in ("import", "train", "predict") for job in job_queue.active(project.id)):
        return set(project.codebook.variables)
    own_claims = Claim.item_id.between(project.id_base, project.last_item_id)

    def is_used(own: Project) -> bool:
        number = own.variable.number
        stored = [
            select(table.id).filter_by(project_id=own.id, variable=number)
            for table in (Vote, Decision, Model)
        ]
        # An answer may wait on somebody's device.
        stored.append(select(Claim.id).where(own_claims, Claim.asks.bitwise_and(1 << number) != 0))
        return any(db.session.scalar(query.limit(1)) for query in stored) or bool(sources.names(own))

    return {each.variable.number for each in questions.every(project) if is_used(each)}


def _forget(project: Project) -> None:
    """What is left of a variable that nobody answered, whose number may be used again."""
    number, own_items = project.variable.number, Tally.item_id.between(project.id_base, project.last_item_id)
    db.session.execute(delete(Tally).where(own_items, Tally.variable == number))
    db.session.execute(delete(Summary).filter_by(project_id=project.id, kind=project.own("progress")))


def _differences(before: Codebook, after: Codebook) -> Iterator[str]:
    earlier = {question.numbers[0]: question for question in before.questions}
    for question in after.questions:
        if (old := earlier.pop(question.numbers[0], None)) is None:
            yield f"New question {question.name}: {', '.join(label.name for label in question.choices)}."
            continue
        about = "" if after.is_plain else f"{question.name}: "
        for place, label in enumerate(question.choices):
            if label not in old.choices[place : place + 1]:
                was = f"Label {old.choices[place].name} is now" if place < len(old.choices) else "New label:"
                yield f"{about}{was} {label.name}, shown as “{label.title}”, counting as {meaning_of(label)}."
        storage = {
            name: getattr(old, name) for name in ("labels", "numbers", "former_names", "former_label_names")
        }
        if replace(question, **storage) != old:
            yield f"Changed the question {question.name}."
    kept = [[each.numbers[0] for each in one.questions] for one in (before, after)]
    if [each for each in kept[0] if each in kept[1]] != [each for each in kept[1] if each in kept[0]]:
        yield f"The order of the questions is now: {', '.join(each.name for each in after.questions)}."
    yield from (f"Removed the question {question.name}." for question in earlier.values())
