"""Fits a model on a project's gold, scores it on the sample, and fits it again when it no longer loads."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from labeling.assignment import random_keys
from labeling.errors import InputError
from labeling.labels import Label
from training.archives import DamagedArchive, pack, unpack
from training.cycle import check_gold, choose_pool, predict_gold
from training.evaluation import learning_curve, score, telling_words
from training.recipe import Progress, Recipe, part_of
from training.recipes import make_recipe
from training.storage import dump_model, load_model
from training.text.encoder import configured_encoder, shared_encoder
from training.text.tweets import Tweets
from webapp.actions import assessing
from webapp.runner import execution
from webapp.runner.registry import Progress as JobProgress
from webapp.store import blobs, models, training_data
from webapp.store.database import snapshot
from webapp.store.tables.models import Model
from webapp.store.tables.projects import Project

_VECTORS = "vectors"


@dataclass(frozen=True)
class Fitted:
    """A recipe and the gold that it was fitted on. A class is a label's position and name: "02 neutral"."""

    recipe: Recipe
    item_ids: np.ndarray
    tweets: Tweets
    labels: np.ndarray
    weights: np.ndarray  # in the scores; 0 for an item that is not scored

    @property
    def y(self) -> np.ndarray:
        return np.array([label.name for label in self.recipe.labels or ()])[self.labels]

    def held_out(self, pool: np.ndarray, progress: Progress) -> np.ndarray:
        return predict_gold(self.recipe, self.tweets, self.y, np.isin(self.item_ids, pool), progress)


def by_label(recipe: Recipe, probabilities: np.ndarray, n_labels: int) -> np.ndarray:
    """From a column for each class that the model knows to a column for each label."""
    spread = np.zeros((len(probabilities), n_labels), np.float32)
    spread[:, _positions(recipe)] = probabilities
    return spread


def begin(project: Project, recipe: str, seed: int, automatic: bool, with_encoder: bool) -> Model:
    """Record the present gold and settings as a model that is yet to be fitted."""
    blank = make_recipe(recipe)
    with snapshot():
        gold = training_data.gold(project)
        if blank.needs_labels:
            check_gold(gold.labels)
        kept = np.sort(np.argsort(random_keys(gold.item_ids, seed))[: blank.most_labels])
        gold = training_data.Gold(*(column[kept] for column in gold))
        weights, facts = assessing.scoring_plan(project, gold)
    labels = [replace(label, name=f"{at:02} {label.name}") for at, label in enumerate(project.labels)]
    parameters = {
        "language": project.language,
        "targets": training_data.targets(project),
        "lexicon": models.lexicon_of(project),
        "labels": [asdict(label) for label in labels],
        "with_encoder": with_encoder,
    }
    stored = pack(gold._asdict() | {"weights": weights})
    columns = {"recipe": recipe, "seed": seed, "automatic": automatic}
    return models.begin(project, **columns, gold=stored, parameters=parameters, facts=facts)


def fit(project: Project, model: Model, progress: Progress) -> Fitted:
    parameters = {name: model.parameters[name] for name in ("language", "targets", "lexicon")}
    labels = [Label(**label) for label in model.parameters["labels"]]
    recipe = make_recipe(model.recipe, seed=model.seed, labels=labels, **parameters)
    encoder = None
    if "encoder" in recipe.get_params():
        encoder = configured_encoder() if model.parameters["with_encoder"] else None
        recipe.set_params(encoder=encoder or "off")
    gold = _stored_gold(model)
    rows = np.flatnonzero(Tweets.of(training_data.items(gold["item_ids"])).text != "")  # not taken back
    if recipe.needs_labels and len(np.unique(gold["labels"][rows])) < 2:
        raise InputError(f"The gold of model {model.number} has been taken back. Train a new model.")
    fitted = _with_gold(recipe, gold, rows)
    pool = pool_of(project, model)
    unlabelled = training_data.items(pool) if encoder else ()
    with stored_vectors(project, encoder):
        recipe.fit(fitted.tweets, fitted.y, unlabelled, part_of(progress, 0, 0.6))
    held_out = by_label(recipe, fitted.held_out(pool, part_of(progress, 0.6, 1)), len(labels))
    recipe.state_["rows"] = rows
    blobs.put(project.id, models.blob_name(model, "fitted"), dump_model(recipe))

    scored = fitted.weights > 0
    cases = (fitted.labels[scored], held_out.argmax(axis=1)[scored], fitted.weights[scored])
    random = np.random.default_rng(model.seed)
    facts = dict.fromkeys(("accuracy", "macro_precision", "macro_recall", "macro_f1"))
    details: dict[str, Any] = {}
    if scored.any():
        overall = score(*cases[:2], len(labels), cases[2], random)
        facts = {name: overall[name] for name in facts}
        parts = (fitted.item_ids[scored], fitted.tweets.target[scored], cases, len(labels))
        details = {"labels": overall["labels"], "confusion": overall["confusion"]}
        details |= assessing.breakdowns(project, *parts, random)
    sizes = {"gold": len(rows), "scored": int(scored.sum()), "encoder": recipe.choices_.get("encoder")}
    models.change(
        model,
        facts=model.facts | facts | sizes,
        details=model.details | details | {"choices": recipe.choices_},
    )
    return fitted


def explain(project: Project, model: Model, fitted: Fitted, progress: Progress) -> None:
    """Add the learning curve and the telling words."""
    recipe, curve, chart = fitted.recipe, None, None
    if not len(fitted.labels):
        return
    if recipe.needs_labels:
        pool = pool_of(project, model)
        random = np.random.default_rng(model.seed)
        # Most of a large corpus is scored without the encoder, and so is its curve.
        form = recipe if np.isin(fitted.item_ids, pool).all() else recipe.quick()
        held_out = form.held_out(fitted.tweets, fitted.y)
        curve = learning_curve(form, fitted.tweets, fitted.y, held_out, fitted.weights, random, progress)
        chart = _chart(curve["points"])
    found = dict(zip(_positions(recipe), telling_words(recipe, fitted.tweets), strict=True))
    words = [found.get(position, []) for position in range(len(recipe.labels or ()))]
    models.change(model, details=model.details | {"curve": curve, "chart": chart, "words": words})


def load(project: Project, model: Model, progress: JobProgress | None = None) -> Recipe:
    """The model, ready to predict. One that no longer loads is fitted again first."""
    try:
        return load_intact(project, model)
    except DamagedArchive:
        execution.run_now("refit", project, progress, model=model.number)
        return load_intact(project, model)


def load_or_fit(project: Project, model: Model, progress: Progress) -> Fitted:
    """Like `load`, for jobs that hold the training lane themselves."""
    try:
        recipe = load_intact(project, model)
    except DamagedArchive:
        fit(project, model, progress)
        recipe = load_intact(project, model)
    return _with_gold(recipe, _stored_gold(model), recipe.state_["rows"])


def load_intact(project: Project, model: Model) -> Recipe:
    recipe = load_model(blobs.get(project.id, models.blob_name(model, "fitted")))
    # Only this server's own setting may name weights to load, never a stored or restored model.
    if recipe.choices_.get("encoder") in (None, configured_encoder()):
        return recipe
    if recipe.quick() is recipe:
        raise InputError(
            f"Model {model.number} needs the encoder {recipe.choices_['encoder']}. "
            "Install the encoder extra and set TAGVOTE_ENCODER to it, or train again."
        )
    return recipe.quick()


def pool_of(project: Project, model: Model) -> np.ndarray:
    return choose_pool(training_data.live_ids(project), model.number - 1)


@contextmanager
def stored_vectors(project: Project, encoder_name: str | None) -> Iterator[None]:
    """Lend the encoder the project's vectors, and keep the new ones, even if the job is cancelled."""
    if encoder_name is None:
        yield
        return
    encoder = shared_encoder(encoder_name)
    encoder.remember(blobs.get(project.id, _VECTORS))
    before = encoder.computed
    try:
        yield
    finally:
        if encoder.computed > before:
            blobs.put(project.id, _VECTORS, encoder.memory())


def _chart(points: list[dict[str, float]]) -> str:
    """Drawn here, so that web processes need not load matplotlib."""
    from webapp import charts, learning_curves

    return charts.render(learning_curves.draw({"": points}, 5.5, 3.2), "svg").decode()


def _stored_gold(model: Model) -> dict[str, np.ndarray]:
    try:
        return unpack(model.gold)
    except DamagedArchive:
        raise InputError(
            f"The record of model {model.number}'s gold is damaged. Train a new model."
        ) from None


def _with_gold(recipe: Recipe, gold: dict[str, np.ndarray], rows: np.ndarray) -> Fitted:
    item_ids = gold["item_ids"][rows]
    tweets = Tweets.of(training_data.items(item_ids))
    return Fitted(recipe, item_ids, tweets, gold["labels"][rows], gold["weights"][rows])


def _positions(recipe: Recipe) -> list[int]:
    return [int(name.partition(" ")[0]) for name in recipe.classes_]
