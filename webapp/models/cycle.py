"""One round of active learning: fit a model, predict the items, and set their rates."""

import numpy as np
from threadpoolctl import threadpool_limits

from training.estimates.influence import spread
from training.estimates.population import Sides
from training.recipe import Progress, part_of
from training.recipes import SLOW_RECIPES
from training.selection import Candidates, scores
from training.text.tweets import Tweets
from webapp.corpus import import_records
from webapp.db.batching import Ids
from webapp.db.database import db, writing
from webapp.db.tables.models import Model
from webapp.db.tables.projects import Project
from webapp.models import fitting, models, prediction, retraining, training
from webapp.models.fitting import step
from webapp.models.queries import predictions, training_data
from webapp.projects import stamps
from webapp.quality import settling
from webapp.runner.registry import Progress as JobProgress
from webapp.sampling import stream, weights

_PUBLISHING = "Predicting and ranking the items"


def train(
    project: Project,
    progress: JobProgress,
    recipe: str | None = None,
    seed: int = 0,
    use: bool = True,
    automatic: bool = False,
    with_encoder: bool = True,
) -> Model:
    """Without `use`, the model is only evaluated."""
    progress(0, "Settling the votes")
    settling.settle(project)
    db.session.refresh(project)
    if use:
        retraining.note_attempt(project)
    model = fitting.begin(project, recipe or training.recipe_in_use(project), seed, automatic, with_encoder)
    midway = 0.75 if model.recipe in SLOW_RECIPES else 0.5
    # These matrices are thin, and more threads only wait for one another.
    with threadpool_limits(1, "blas"):
        fitted = fitting.fit(project, model, step(progress, 0.02, midway, f"Fitting {model.recipe}"))
        if use:
            _publish(project, model, fitted, project.id_base, step(progress, midway, 0.85, _PUBLISHING))
        else:
            models.change(model, ready=True)
        models.tidy(project)
        fitting.explain(model, fitted, step(progress, 0.85, 1, "Drawing the learning curve"))
    return models.numbered(project, model.number)


def put_in_use(project: Project, number: int | None, progress: JobProgress, anew: bool = False) -> Model:
    """Without a number, the model in use predicts and ranks the new items: all if none is new, or `anew`."""
    model = training.numbered_or_in_use(project, number)
    after = project.id_base if number or anew else _last_predicted(project, model)
    sources = model.facts.get("sources", [])
    fitted = fitting.load_or_fit(project, model, progress, until=0.5, after=after)
    if after > project.id_base and fitted.advice.names != sources:
        after, fitted = project.id_base, fitting.load_or_fit(project, model, progress, until=0.5)
    _publish(project, model, fitted, after, step(progress, 0.5, 1, _PUBLISHING))
    if number:
        retraining.note_attempt(project)
    models.tidy(project)
    return models.numbered(project, model.number)


def _last_predicted(project: Project, model: Model) -> int:
    """The item up to which its predictions still hold."""
    if model.corpus in ("", stamps.of(project, "corpus")):
        return project.id_base
    return predictions.last_predicted(project, model, _edition(project)) or project.id_base


def _edition(project: Project) -> int:
    """Rises whenever earlier items need predicting again. Taking an import back may change their texts."""
    return import_records.count(project, "taken back") + models.times_outdated(project)


def tilt(project: Project, progress: JobProgress) -> None:
    """Let the stored predictions set the rates, as after an upgrade. They stay, and so do the estimates."""
    if (predicted := predictions.load(project)) is None:
        put_in_use(project, None, progress)
        return
    gold = training_data.gold(project)
    known = gold.labels < predicted.probabilities.shape[1]
    model = training.model_in_use(project)
    stream.line_up(
        project, _scores(project, model, gold.item_ids[known], gold.labels[known], predicted, project.id_base)
    )


def _publish(project: Project, model: Model, fitted: fitting.Fitted, after: int, progress: Progress) -> None:
    """Predict the items after this id, and set their rates."""
    corpus, edition = stamps.of(project, "corpus"), _edition(project)
    db.session.refresh(project)
    predicted = prediction.predict_items(project, model, fitted, after, part_of(progress, 0, 0.9))
    new = predictions.Predictions._make(
        each[np.searchsorted(predicted.item_ids, after + 1) :] for each in predicted
    )
    name = predictions.store(project, model, new, edition, adding := after > project.id_base)
    if project.is_main and (len(new.item_ids) or not adding):
        own = _scores(project, model, fitted.item_ids, fitted.labels, predicted, after)
        if adding:
            stream.take_in(project, own.item_ids, scores=own)
        else:
            stream.line_up(project, own)
    progress(1)
    with writing(background=True, keep_loaded=True):
        models.activate(model, name, corpus)


def _scores(
    project: Project,
    model: Model,
    gold_ids: Ids,
    labels: np.ndarray,
    predicted: predictions.Predictions,
    after: int,
) -> stream.Scores:
    """Of the items after this id."""
    item_ids, probabilities = predicted
    start = int(np.searchsorted(item_ids, after + 1))
    counted = (
        np.pad(each, (start, 0)) for each in weights.of(project, item_ids[start:], after > project.id_base)
    )
    present = np.isin(gold_ids, item_ids)
    sides = Sides(project.labels[: probabilities.shape[1]])
    candidates = Candidates(
        probabilities,
        spread(sides.chances(probabilities), *counted),
        lambda rows: Tweets.of(training_data.items(item_ids[rows])),
        np.searchsorted(item_ids, gold_ids[present]),
        labels[present],
        project.language,
    )
    random = np.random.default_rng([model.seed, model.number])
    found = scores(models.settings_of(project).strategy, candidates, random)
    return stream.Scores(item_ids[start:], {purpose: own[start:] for purpose, own in found.items()})
