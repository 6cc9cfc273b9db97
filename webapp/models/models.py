"""A project's models and training settings."""

from typing import Any

from sqlalchemy import Select, delete, func, select, update

from training.recipes import SLOW_RECIPES
from training.strategies import DEFAULT_STRATEGY
from webapp.db import blobs, summaries
from webapp.db.database import db, upsert, writing
from webapp.db.tables.models import Model, Training
from webapp.db.tables.projects import Project
from webapp.errors import NotFound
from webapp.projects import questions

# Older models are refitted when needed. Those of slow recipes are all kept.
_KEPT_FITTED = 5
VECTORS, REMEMBERED = "vectors", "remembered/"
PRUNING = "prune-vectors"
BETWEEN_PARTS = "+"


def _own(project: Project) -> Select[Model]:
    """Models are numbered through all questions, but each belongs to one."""
    return select(Model).filter_by(project_id=project.id, variable=project.variable.number)


def _for(project: Project) -> str:
    return "in this project" if project.codebook.is_plain else f"for the question {project.variable.name}"


def active(project: Project) -> Model | None:
    query = _own(project).filter_by(active=True)
    return db.session.scalar(query.execution_options(populate_existing=True))


def numbered(project: Project, number: int, ready: bool = True) -> Model:
    query = _own(project).filter_by(number=number)
    model = db.session.scalar(query.execution_options(populate_existing=True))
    if model is None or (ready and not model.ready):
        raise NotFound(f"There is no model {number} {_for(project)}.")
    return model


def newest_first(project: Project, limit: int | None = None, offset: int = 0) -> list[Model]:
    query = _own(project).filter_by(ready=True).order_by(Model.number.desc())
    return list(db.session.scalars(query.limit(limit).offset(offset)))


def blob_name(model: Model, part: str) -> str:
    return f"model/{model.id}/{part}"


def begin(project: Project, **columns: Any) -> Model:
    """A model that nobody sees until it is ready. It replaces what an interrupted run left."""
    with writing(background=True, keep_loaded=True):
        db.session.execute(delete(Model).filter_by(project_id=project.id, ready=False))
        last = db.session.scalar(select(func.max(Model.number)).filter_by(project_id=project.id)) or 0
        model = Model(project_id=project.id, variable=project.variable.number, number=last + 1, **columns)
        db.session.add(model)
    # SQLite may give it the id of the model that it replaces.
    for name in blobs.names(project.id, blob_name(model, REMEMBERED)):
        blobs.delete(project.id, name)
    return model


def change(model: Model, **columns: Any) -> None:
    with writing(background=True, keep_loaded=True):
        db.session.execute(update(Model).filter_by(id=model.id).values(**columns))


def activate(model: Model, predictions: str, corpus: str) -> None:
    with writing(keep_loaded=True):
        others = update(Model).filter_by(project_id=model.project_id, variable=model.variable, active=True)
        db.session.execute(others.values(active=False, predictions=None, corpus=None))
        change(model, ready=True, active=True, predictions=predictions, corpus=corpus)


def tidy(project: Project) -> None:
    """Delete the blobs that no model needs. Only a training job may, as no other is then writing any."""
    kept: set[str | None] = set()
    for ready in map(newest_first, questions.every(project)):
        fitted = ready[:_KEPT_FITTED] + [own for own in ready if own.active or own.recipe in SLOW_RECIPES]
        kept |= {blob_name(model, "fitted") for model in fitted}
        for model in filter(lambda own: own.active, ready):
            kept |= set((model.predictions or "").split(BETWEEN_PARTS))
            kept |= set(blobs.names(project.id, blob_name(model, REMEMBERED)))
    for name in set(blobs.names(project.id, "model/")) - kept:
        blobs.delete(project.id, name)


def forget_texts(project: Project, were_labelled: bool) -> None:
    """After an erasure, delete what was computed from the texts. Models are refitted when needed."""
    fitted = [
        name for name in blobs.names(project.id, "model/") if name.endswith("/fitted") and were_labelled
    ]
    for name in fitted:
        blobs.delete(project.id, name)
    if were_labelled:
        for model in db.session.scalars(select(Model).filter_by(project_id=project.id)).all():
            change(model, details=model.details | {"words": None})
        outdate(project)


def settings_of(project: Project) -> Training:
    """Read-only. A project that has never trained has no row, and gets the defaults."""
    found = db.session.get(Training, project.id, populate_existing=True)
    return found or Training(automatic=True, strategy=DEFAULT_STRATEGY, lexicon={})


def last_attempt(project: Project) -> dict[str, Any]:
    """The state at the last attempt to train, so that a failed or cancelled one is not repeated at once."""
    stored = summaries.get(project, "attempt")
    return stored.data if stored else {"gold": 0, "checksum": 0, "excluded": 0, "corpus": ""}


def note_attempt(project: Project, **state: Any) -> None:
    summaries.put(project, "attempt", last_attempt(project) | state, "")


def change_settings(project: Project, **columns: Any) -> None:
    with writing(keep_loaded=True):
        statement = upsert(Training).values(project_id=project.id, **columns)
        db.session.execute(statement.on_conflict_do_update(index_elements=["project_id"], set_=columns))


def times_outdated(project: Project) -> int:
    return last_attempt(project).get("outdated", 0)


def outdate(project: Project) -> None:
    """After a change that the gold does not show: predict again at once, and retrain when that is allowed."""
    with writing(keep_loaded=True):
        for each in questions.every(project):
            note_attempt(each, gold=0, checksum=0, corpus="", outdated=times_outdated(each) + 1)
        db.session.execute(update(Model).filter_by(project_id=project.id, active=True).values(corpus=""))


def lexicon_of(project: Project, for_update: bool = False) -> dict[str, float]:
    query = select(Training.lexicon).filter_by(project_id=project.id)
    return db.session.scalar(query.with_for_update() if for_update else query) or {}
