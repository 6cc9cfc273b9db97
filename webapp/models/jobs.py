"""Training, ranking and the other work that loads a model."""

import time
from collections.abc import Callable
from typing import Any

from webapp.db.database import db
from webapp.db.tables.projects import Project
from webapp.models import lexicons, models, retraining, training
from webapp.quality import settling
from webapp.runner.registry import Run, job, watcher


@job("train", mutex="train", role="researcher", fits_models=True)
def train(run: Run) -> dict[str, Any]:
    from threadpoolctl import threadpool_limits

    from webapp.models import fitting, ranking

    project, asked = run.project, run.arguments
    run.progress(0, "Settling the votes")
    settling.settle(project)
    db.session.refresh(project)
    if use := asked.get("use", True):
        retraining.note_attempt(project)
    recipe = asked.get("recipe") or training.recipe_in_use(project)
    options = (asked.get("seed", 0), asked.get("automatic", False), asked.get("with_encoder", True))
    model = fitting.begin(project, recipe, *options)
    # These matrices are thin, and more threads only wait for one another.
    with threadpool_limits(1, "blas"):
        fitted = fitting.fit(project, model, _step(run, 0.02, 0.5, f"Fitting {recipe}"))
        if use:
            step = _step(run, 0.5, 0.85, "Scoring and ranking the items")
            ranking.publish(project, model, fitted, asked.get("all_cores", False), step)
        else:
            models.change(model, ready=True)
        models.tidy(project)
        fitting.explain(project, model, fitted, _step(run, 0.85, 1, "Drawing the learning curve"))
    return training.describe(models.numbered(project, model.number))


@job("rank", mutex="train", role="researcher", fits_models=True, while_archived=True)
def rank(run: Run) -> dict[str, Any]:
    """Put a model in use, or score and rank again with the one that is."""
    from webapp.models import fitting, ranking

    project, number = run.project, run.arguments.get("model")
    model = models.numbered(project, number) if number else training.model_in_use(project)
    fitted = fitting.load_or_fit(project, model, _step(run, 0, 0.5, f"Fitting model {model.number} again"))
    ranking.publish(project, model, fitted, False, _step(run, 0.5, 1, "Scoring and ranking the items"))
    if number:
        retraining.note_attempt(project)
    models.tidy(project)
    return training.describe(models.numbered(project, model.number))


@job("refit", mutex="train", role="researcher", fits_models=True, while_archived=True)
def refit(run: Run) -> None:
    from webapp.models import fitting

    model = models.numbered(run.project, run.arguments["model"])
    fitting.load_or_fit(run.project, model, _step(run, 0, 1, f"Fitting model {model.number} again"))


@job("score", mutex=None, role="researcher", needs_spare_core=True, while_archived=True)
def score(run: Run) -> None:
    from webapp.models import prediction

    prediction.score_shard(run.project, **run.arguments, progress=_step(run, 0, 1, "Scoring items"))


@job("try-text", mutex="try-text", role="researcher", while_archived=True)
def try_text(run: Run) -> dict[str, Any]:
    from webapp.models import fitting

    asked = run.arguments
    run.progress(0.3, "Loading the model")
    recipe = fitting.load(run.project, models.numbered(run.project, asked["model"]), run.progress)
    tweet = {"text": [asked["text"]], "target": [asked["target"]]}
    names = [label.name for label in run.project.labels]
    (probabilities,) = fitting.by_label(recipe, recipe.predict_proba(tweet), len(names))
    named = {name: round(float(p), 4) for name, p in zip(names, probabilities, strict=True)}
    return asked | {"label": names[probabilities.argmax()], "probabilities": named}


@watcher
def retrain_when_due(project: Project) -> None:
    retraining.request_if_due(project, time.time())


def _step(run: Run, start: float, end: float, message: str) -> Callable[[float], None]:
    return lambda share: run.progress(start + share * (end - start), message)


@job("unknown-words", mutex="unknown-words", role="researcher", while_archived=True)
def unknown_words(run: Run) -> None:
    run.progress(0.3, "Counting words")
    lexicons.find_unknown_words(run.project)
