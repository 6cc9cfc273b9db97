"""Classifies a text or a file with one of a project's models, without importing it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from labeling.corpus.column_names import plain_heading
from labeling.corpus.options import Options
from labeling.corpus.posts import read_posts
from labeling.corpus.tables import open_table, unpacked
from labeling.errors import InputError
from training.recipe import Recipe
from training.recipes.auto import ENCODE_LIMIT
from training.streaming import classify_stream
from webapp.corpus import import_records
from webapp.db.tables.models import Model
from webapp.db.tables.projects import Project
from webapp.models import fitting, models
from webapp.runner.registry import Progress

Tell = Callable[[str], None]


def classify_text(project: Project, progress: Progress, model: int, text: str, target: str) -> dict[str, Any]:
    progress(0.3, "Loading the model")
    recipe = fitting.load(project, models.numbered(project, model), progress)
    names = [label.name for label in project.labels]
    (row,) = fitting.by_label(recipe, recipe.predict_proba({"text": [text], "target": [target]}), len(names))
    probabilities = {name: round(float(p), 4) for name, p in zip(names, row, strict=True)}
    return {"label": names[row.argmax()], "probabilities": probabilities}


def classified(
    project: Project, model: Model, path: Path, options: Options, encode: bool | None, tell: Tell
) -> Iterator[pd.DataFrame]:
    """A row for each of the file's rows, in order. A row without text gets no label.

    Unless `encode` decides it, the file's size decides whether the encoder is used.
    """
    recipe = _form(fitting.load(project, model), model, encode, tell)
    if used := model.facts.get("sources"):
        tell(
            f"This uses the text alone. The model's scores are with {', '.join(used)}, which new texts lack."
        )
    if recipe.targets and options.target is None and (column := _target_column(project, path, options)):
        tell(f"Targets are read from the column {column}.")
        options = replace(options, target=column)
    names = np.array([label.name for label in project.labels], dtype=object)
    posts = read_posts(path, options, ZoneInfo(project.time_zone))
    tables = (table.rename(columns={"links": "link_words"}).drop(columns="context") for table in posts)
    done = 0
    for table, known in classify_stream(recipe, (table for table in tables if len(table))):
        if done <= ENCODE_LIMIT < done + len(table) and recipe.quick() is not recipe:
            tell(
                f"The file has over {ENCODE_LIMIT:,} rows, so all are classified without the encoder. "
                "--encoder is more accurate, and much slower."
            )
        done += len(table)
        yield _output(table, fitting.by_label(recipe, known, len(names)).astype(float), names)


def _form(recipe: Recipe, model: Model, encode: bool | None, tell: Tell) -> Recipe:
    if encode is False:
        if recipe.quick().choices_.get("encoder"):
            raise InputError(f"Model {model.number} is of the recipe {model.recipe}, which always encodes.")
        return recipe.quick()
    if recipe.choices_.get("encoder"):
        return recipe.thorough() if encode else recipe
    if trained_with := model.facts["encoder"]:
        missing = f"Model {model.number}'s encoder, {trained_with}, is not installed or not TAGVOTE_ENCODER."
        if encode:
            raise InputError(missing)
        tell(f"{missing} Classifying without it.")
    elif encode:
        raise InputError(f"Model {model.number} was trained without the encoder. Leave out --encoder.")
    return recipe


def _target_column(project: Project, path: Path, options: Options) -> str | None:
    """The column that an import took its targets from, or else the one that exports write them to."""
    done = [record for record in import_records.listed(project) if record.status == "done"]
    usual = [record.options.get("target") for record in done]
    with unpacked([path], options.sheet, expected=options.named_columns) as sources:
        columns = [{plain_heading(name): name for name in open_table(each).columns} for each in sources]
    for name in map(plain_heading, filter(None, [*usual, "target"])):
        if all(name in found for found in columns):
            return columns[0][name]
    return None


def _output(table: pd.DataFrame, probabilities: np.ndarray, names: np.ndarray) -> pd.DataFrame:
    labels = names[probabilities.argmax(axis=1)]
    blank = (table["text"] == "").to_numpy()
    labels[blank], probabilities[blank] = None, np.nan
    columns = {f"p_{name}": column for name, column in zip(names, probabilities.round(4).T, strict=True)}
    rows = table[["id", "text", "target", "time", "region"]]
    rows = rows.replace({"target": {"": None}, "region": {"": None}})
    return rows.assign(label=pd.array(labels, dtype="str"), **columns)
