"""Fits a model on a project's gold, evaluates it, and fits it again when it no longer loads."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pandas as pd

from labeling.assignment import random_keys
from labeling.corpus.copies import text_hashes
from labeling.errors import InputError
from labeling.labels import Label
from training.archives import DamagedArchive, pack, unpack
from training.cycle import check_gold, choose_pool, predict_corpus, predict_gold
from training.evaluation import learning_curve, telling_words
from training.recipe import FOLDS, Progress, Recipe, copy_groups, no_progress, part_of
from training.recipes import SLOW_RECIPES, make_recipe, recipe_class
from training.sources import combine
from training.storage import dump_model, load_model
from training.text.encoder import configured_encoder, configured_transformer, shared_encoder
from training.text.tweets import Tweets
from webapp.corpus import corpus
from webapp.db import blobs
from webapp.db.tables.models import Model
from webapp.db.tables.projects import Project
from webapp.models import combining, evaluation, models, sources
from webapp.models.queries import training_data
from webapp.runner import execution
from webapp.runner.registry import Progress as JobProgress


@dataclass(frozen=True)
class Fitted:
    """A recipe and the gold that it was fitted on. A class is a label's position and name: "02 neutral"."""

    recipe: Recipe
    item_ids: np.ndarray
    tweets: Tweets
    labels: np.ndarray
    weights: np.ndarray  # in the scores; 0 for an item that is not scored
    pool: np.ndarray  # the items that go through the encoder
    advice: combining.Advice = field(default_factory=combining.Advice)

    @property
    def y(self) -> np.ndarray:
        return np.array([label.name for label in self.recipe.labels or ()])[self.labels]

    @property
    def in_pool(self) -> np.ndarray:
        return np.isin(self.item_ids, self.pool)

    @property
    def encoder(self) -> str | None:
        return self.recipe.choices_.get("encoder")

    @property
    def encodes_everything(self) -> bool:
        return self.recipe.encodes_everything

    def held_out(self, n_labels: int, progress: Progress = no_progress) -> np.ndarray:
        known = predict_gold(self.recipe, self.tweets, self.y, self.in_pool, progress)
        return by_label(self.recipe, known, n_labels)

    def predict(self, item_ids: np.ndarray, tweets: Tweets, n_labels: int) -> np.ndarray:
        known = predict_corpus(self.recipe, tweets, np.isin(item_ids, self.pool))
        return by_label(self.recipe, known, n_labels)

    def combined(self, item_ids: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The recipe's probabilities for these sorted items, held out for the gold, with the sources'."""
        if not self.advice.sources:
            return own
        present = np.isin(self.item_ids, item_ids)
        folds = copy_groups(self.tweets[present], self.recipe.seed) % FOLDS
        gold = np.searchsorted(item_ids, self.item_ids[present])
        return combine(own, self.advice.about(item_ids), gold, self.labels[present], folds)


def step(progress: JobProgress, start: float, end: float, message: str) -> Progress:
    return part_of(lambda share: progress(share, message), start, end)


def by_label(recipe: Recipe, probabilities: np.ndarray, n_labels: int) -> np.ndarray:
    """From a column for each class that the model knows to a column for each label."""
    spread = np.zeros((len(probabilities), n_labels), np.float32)
    spread[:, _positions(recipe)] = probabilities
    return spread


def begin(project: Project, recipe: str, seed: int, automatic: bool, with_encoder: bool) -> Model:
    """Record the present gold and settings as a model that is yet to be fitted."""
    kind, everything = recipe_class(recipe), training_data.gold(project)
    if kind.needs_labels:
        check_gold(everything.labels)
    kept = np.sort(np.argsort(random_keys(everything.item_ids - project.id_base, seed))[: kind.most_labels])
    gold = training_data.Gold(*(column[kept] for column in everything))
    weights, facts = evaluation.plan(project, gold, everything.item_ids)
    labels = [replace(label, name=f"{at:02} {label.name}") for at, label in enumerate(project.labels)]
    parameters = {
        "language": project.language,
        "targets": corpus.aliases_by_name(project),
        "lexicon": models.lexicon_of(project),
        "labels": [asdict(label) for label in labels],
        "with_encoder": with_encoder,
        "sources": sources.names(project) if kind.takes_sources else [],
    }
    # SQLite writes the whole row again with each change to it, while clicks wait.
    stored = pack(gold._asdict() | {"weights": weights}, compressed=True)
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
    tweets = Tweets.of(training_data.items(gold["item_ids"]))
    rows = np.flatnonzero(tweets.text != "")  # not taken back
    if recipe.needs_labels and len(np.unique(gold["labels"][rows])) < 2:
        raise InputError(f"The gold of model {model.number} has been taken back. Train a new model.")
    fitted = _with_gold(recipe, gold, rows, tweets[rows], _pool(project, model, recipe, encoder))
    until = 0.9 if model.recipe in SLOW_RECIPES else 0.6
    with stored_vectors(project, encoder):
        recipe.fit(fitted.tweets, fitted.y, training_data.items(fitted.pool), part_of(progress, 0, until))
    fitted.held_out(len(labels), part_of(progress, until, 0.9))  # which the recipe keeps in its state
    # The hashes outlast an import that is taken back.
    recipe.state_ |= {"rows": rows, "seen": text_hashes(fitted.tweets.text.tolist())}
    blobs.put(project.id, models.blob_name(model, "fitted"), dump_model(recipe))
    return _evaluated(project, model, _advised(project, model, fitted, part_of(progress, 0.9, 1)))


def _advised(project: Project, model: Model, fitted: Fitted, progress: Progress, after: int = 0) -> Fitted:
    """Weighing the sources is quick, so it is done anew for each use and never stored."""
    names = model.parameters.get("sources", [])
    advice = combining.advice_for(
        project, fitted.recipe, names, fitted.item_ids, fitted.labels, progress, after
    )
    return replace(fitted, advice=advice)


def _evaluated(project: Project, model: Model, fitted: Fitted) -> Fitted:
    facts = {"gold": len(fitted.labels), "encoder": fitted.encoder, "sources": fitted.advice.names}
    details, n_labels = {"choices": fitted.recipe.choices_}, len(project.labels)
    # Fitted again on the same gold, a model keeps the scores that people have seen and may have cited.
    if facts.items() <= ({"sources": []} | model.facts).items():
        facts = {}
    else:
        predicted = fitted.combined(fitted.item_ids, fitted.held_out(n_labels)).argmax(axis=1)
        cases = pd.DataFrame({"item": fitted.item_ids, "target": fitted.tweets.target})
        cases = cases.assign(truth=fitted.labels, predicted=predicted, weight=fitted.weights)
        headlines, breakdowns = evaluation.scores(project, cases[fitted.weights > 0], n_labels, model.seed)
        facts, details = facts | headlines, details | breakdowns
    models.change(model, facts=model.facts | facts, details=model.details | details)
    return fitted


def explain(model: Model, fitted: Fitted, progress: Progress) -> None:
    """Add the learning curve and the telling words."""
    recipe, curve = fitted.recipe, None
    if not len(fitted.labels):
        return
    if recipe.needs_labels and model.recipe not in SLOW_RECIPES:
        random = np.random.default_rng(model.seed)
        # Most of a large corpus is predicted without the encoder, and so is its curve.
        form = recipe if fitted.in_pool.all() else recipe.quick()
        held_out = form.held_out(fitted.tweets, fitted.y)
        curve = learning_curve(form, fitted.tweets, fitted.y, held_out, fitted.weights, random, progress)
    found = dict(zip(_positions(recipe), telling_words(recipe, fitted.tweets), strict=True))
    words = [found.get(position, []) for position in range(len(recipe.labels or ()))]
    models.change(model, details=model.details | {"curve": curve, "words": words})


def load(project: Project, model: Model, progress: JobProgress | None = None) -> Recipe:
    """The model, ready to predict. One that no longer loads is fitted again first."""
    try:
        return _load_intact(project, model)
    except DamagedArchive:
        execution.run_now("refit", project, progress, model=model.number)
        return _load_intact(project, model)


def load_or_fit(
    project: Project, model: Model, progress: JobProgress, until: float = 1, after: int = 0
) -> Fitted:
    """For jobs that cannot wait for a refit, since only one training job of a project runs at a time.

    It can predict its gold, and the items `after` that id.
    """
    try:
        fitted = load_with_gold(project, model)
    except DamagedArchive:
        return fit(project, model, step(progress, 0, until, f"Fitting model {model.number} again"))
    fitted = _advised(project, model, fitted, step(progress, 0, until, "Weighing the machine labels"), after)
    return (
        fitted
        if fitted.advice.names == model.facts.get("sources", [])
        else _evaluated(project, model, fitted)
    )


def load_with_gold(project: Project, model: Model) -> Fitted:
    recipe = _load_intact(project, model)
    gold, rows = _stored_gold(model), recipe.state_["rows"]
    tweets = Tweets.of(training_data.items(gold["item_ids"][rows]))
    pool = _pool(project, model, recipe, recipe.choices_.get("encoder"))
    return _with_gold(recipe, gold, rows, tweets, pool)


def trained_texts(model: Model, recipe: Recipe) -> np.ndarray:
    """The hashes of the texts whose labels the model learnt from."""
    if not recipe.needs_labels:
        return np.empty(0, np.int64)
    # Posts that an import merged as near-duplicates lent their labels too.
    texts = training_data.post_texts(_stored_gold(model)["item_ids"])
    return np.append(text_hashes(texts), recipe.state_.get("seen", np.empty(0, np.int64)))


def _load_intact(project: Project, model: Model) -> Recipe:
    try:
        recipe = load_model(blobs.get(project.id, models.blob_name(model, "fitted")))
    except DamagedArchive:
        if model.recipe not in SLOW_RECIPES:
            raise
        raise InputError(
            f"Model {model.number}'s weights are damaged, out of date or were deleted with erased posts. "
            f"{model.recipe} is too slow to be fitted again unasked. Train a new model."
        ) from None
    # Only this server's own setting may name weights to load, never a stored or restored model.
    if (tuned := recipe.choices_.get("transformer")) not in (None, configured_transformer()):
        raise InputError(
            f"Model {model.number} was fine-tuned from {tuned}. "
            "Install the encoder extra and set TAGVOTE_FINETUNE to it, or train again."
        )
    if recipe.choices_.get("encoder") in (None, configured_encoder()):
        return recipe
    if recipe.encodes_everything:
        raise InputError(
            f"Model {model.number} needs the encoder {recipe.choices_['encoder']}. "
            "Install the encoder extra and set TAGVOTE_ENCODER to it, or train again."
        )
    return recipe.quick()


@contextmanager
def stored_vectors(project: Project, encoder_name: str | None) -> Iterator[None]:
    """Lend the encoder the project's vectors, and keep the new ones, even if the job is cancelled."""
    if encoder_name is None:
        yield
        return
    encoder = shared_encoder(encoder_name)
    encoder.remember(blobs.get(project.id, models.VECTORS))
    before = encoder.computed
    try:
        yield
    finally:
        if encoder.computed > before:
            blobs.put(project.id, models.VECTORS, encoder.memory())


def _stored_gold(model: Model) -> dict[str, np.ndarray]:
    try:
        return unpack(model.gold)
    except DamagedArchive:
        raise InputError(
            f"The record of model {model.number}'s gold is damaged. Train a new model."
        ) from None


def _with_gold(
    recipe: Recipe, gold: dict[str, np.ndarray], rows: np.ndarray, tweets: Tweets, pool: np.ndarray
) -> Fitted:
    return Fitted(recipe, gold["item_ids"][rows], tweets, gold["labels"][rows], gold["weights"][rows], pool)


def _pool(project: Project, model: Model, recipe: Recipe, encoder: str | None) -> np.ndarray:
    if not (encoder or recipe.encodes_everything):
        return np.empty(0, int)
    # By number, so that a repeated study gets the same pool.
    return choose_pool(training_data.live_ids(project) - project.id_base, model.number - 1) + project.id_base


def _positions(recipe: Recipe) -> list[int]:
    return [int(name.partition(" ")[0]) for name in recipe.classes_]
