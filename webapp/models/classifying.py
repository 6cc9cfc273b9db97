"""Classifies a text or a file with one of a project's models, without importing it."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from labeling.corpus.options import Options
from labeling.corpus.posts import read_posts
from labeling.corpus.tables import File, open_table, sources_of
from labeling.errors import InputError
from labeling.export.answers import Answers
from labeling.export.batches import Columns, as_columns
from labeling.export.views import view_of
from labeling.questions import NO, YES
from training.cluster.posts import Choices
from training.cycle import ENCODE_LIMIT
from training.recipe import Recipe
from training.streaming import Classified, Classifier, Cluster, classify_stream
from webapp.corpus import import_records
from webapp.db.tables.models import Model
from webapp.db.tables.projects import Project
from webapp.errors import Conflict
from webapp.models import fitting, models
from webapp.projects import questions
from webapp.runner.registry import Progress

Tell = Callable[[str], None]
HURRY = "Every row goes through the encoder. --no-encoder is much faster, and less accurate."


def classify_text(
    project: Project, progress: Progress, model: int, text: str, target: str, context: str = ""
) -> dict[str, Any]:
    progress(0.3, "Loading the model")
    recipe = fitting.load(project, models.numbered(project, model), progress)
    names = [label.name for label in project.labels]
    tweet = {"text": [text], "target": [target], "context": [context]}
    (row,) = fitting.by_label(recipe, recipe.predict_proba(tweet), len(names))
    probabilities = {name: round(float(p), 4) for name, p in zip(names, row, strict=True)}
    return {"label": names[row.argmax()], "probabilities": probabilities}


@dataclass(frozen=True)
class Labeller:
    """The models that answer a question, and how their probabilities become rows of output."""

    classifier: Classifier
    output: Callable[[pd.DataFrame, list[np.ndarray]], pd.DataFrame | Columns]
    could_hurry: bool = False


def labeller_of(project: Project, model: Model, encode: bool | None, tell: Tell) -> Labeller:
    recipe = form_of(fitting.load(project, model), model, encode, tell)
    _tell_sources(model, tell)
    names = np.array([label.name for label in project.labels], dtype=object)
    return Labeller(
        Classifier([recipe]),
        lambda table, known: _output(
            table, fitting.by_label(recipe, known[0], len(names)).astype(float), names
        ),
        encode is None and "encoder" in recipe.choices_ and not recipe.encodes_everything,
    )


def labeller_by_choice(project: Project, encode: bool | None, tell: Tell) -> Labeller:
    """For a question with several choices, by each label's model in use."""
    parts = {part.variable.number: part for part in questions.parts(project)}
    used = {number: model for number, part in parts.items() if (model := models.active(part))}
    if not used:
        raise Conflict(f"The question {project.variable.question.name} has no model yet. Train one first.")
    for number, part in parts.items():
        model = used.get(number)
        tell(
            f"{part.variable.name}: "
            + (f"model {model.number}" if model else "no model, so it is never ticked")
        )
    recipes = {n: form_of(fitting.load(parts[n], model), model, encode, tell) for n, model in used.items()}
    first, n_labels = next(iter(used)), len(project.labels)
    _tell_sources(used[first], tell)
    answers = Answers(project.variables, view_of("all", project.labels), shows_implied=True)

    def output(table: pd.DataFrame, known: list[np.ndarray]) -> Columns:
        found = {
            n: fitting.by_label(recipes[n], each, n_labels) for n, each in zip(recipes, known, strict=True)
        }
        blank = (table["text"] == "").to_numpy()
        # A label without a model goes with the first on whether the question applies.
        best = found[first].argmax(axis=1)
        unticked = np.where(best == YES, NO, best)
        places = np.array([found[n].argmax(axis=1) if n in found else unticked for n in parts], object)
        places[:, blank] = None
        chances = {
            f"p_{name}": np.where(blank, np.nan, found[n][:, YES].astype(float).round(4))
            if n in found
            else np.nan
            for n, name in zip(parts, answers.classes, strict=True)
        }
        return as_columns(_rows(table).assign(label="", **chances)) | {
            "label": answers.named(places.tolist())
        }

    return Labeller(Classifier(list(recipes.values())), output)


def classified(
    project: Project, labeller: Labeller, path: Path, options: Options, cluster: Cluster, tell: Tell
) -> Generator[pd.DataFrame | Columns, None, None]:
    """A row for each of the file's rows, in order. A row without text gets no label."""
    done = 0
    for table, known in _streamed(project, labeller.classifier, path, options, cluster, tell):
        if labeller.could_hurry and done <= ENCODE_LIMIT < done + len(table):
            tell(HURRY)
        done += len(table)
        yield labeller.output(table, known)


def predicted(
    project: Project, model: Model, recipe: Recipe, file: File, options: Options, tell: Tell
) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """The file's rows a part at a time, with a probability for each of the project's labels."""
    _tell_sources(model, tell)
    for table, (known,) in _streamed(project, Classifier([recipe]), file, options, Cluster(), tell):
        yield table, fitting.by_label(recipe, known, len(project.labels)).astype(float)


def _streamed(
    project: Project, classifier: Classifier, file: File, options: Options, cluster: Cluster, tell: Tell
) -> Iterator[Classified]:
    choices = choices_for(project, classifier, options)
    with sources_of([file], options) as sources:
        found = choices.found_among(*(open_table(each).columns for each in sources))
    tell_columns(found, tell)
    posts = read_posts(file, replace(options, **found), choices.zone, tell)
    return classify_stream(classifier, (table for table in posts if len(table)), cluster)


def _tell_sources(model: Model, tell: Tell) -> None:
    if used := model.facts.get("sources"):
        tell(
            f"This uses the text alone. The model's scores are with {', '.join(used)}, which new texts lack."
        )


def tell_columns(found: dict[str, str], tell: Tell) -> None:
    for role, column in found.items():
        tell(f"{role.capitalize()}s are read from the column {column}.")


def form_of(recipe: Recipe, model: Model, encode: bool | None, tell: Tell) -> Recipe:
    if encode is False:
        if recipe.encodes_everything:
            raise InputError(f"Model {model.number} is of the recipe {model.recipe}, which always encodes.")
        return recipe.quick()
    if recipe.encodes_everything or "encoder" in recipe.choices_:
        return recipe
    if trained_with := model.facts["encoder"]:
        missing = f"Model {model.number}'s encoder, {trained_with}, is not installed or not TAGVOTE_ENCODER."
        if encode:
            raise InputError(missing)
        tell(f"{missing} Classifying without it.")
    elif encode:
        raise InputError(f"Model {model.number} was trained without the encoder. Leave out --encoder.")
    return recipe


def choices_for(project: Project, classifier: Classifier, options: Options) -> Choices:
    """For targets and contexts that are not named: the column that an import used, or that exports write."""
    done = [record for record in import_records.listed(project) if record.status == "done"]
    usual = {
        role: list(dict.fromkeys(filter(None, [*(record.options.get(role) for record in done), role])))
        for role in (("target", "context") if classifier.models[0].targets else ("context",))
    }
    return Choices(options, usual, ZoneInfo(project.time_zone))


def _output(table: pd.DataFrame, probabilities: np.ndarray, names: np.ndarray) -> pd.DataFrame:
    labels = names[probabilities.argmax(axis=1)]
    blank = (table["text"] == "").to_numpy()
    labels[blank], probabilities[blank] = None, np.nan
    columns = {f"p_{name}": column for name, column in zip(names, probabilities.round(4).T, strict=True)}
    return _rows(table).assign(label=pd.array(labels, dtype="str"), **columns)


def _rows(table: pd.DataFrame) -> pd.DataFrame:
    rows = table[["id", "text", "target", "time", "region"]]
    return rows.replace({"target": {"": None}, "region": {"": None}})
