"""Classifies a file with one of a project's models, without importing it."""

from collections.abc import Callable, Iterator
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from labeling.corpus.options import Options
from labeling.corpus.posts import read_posts
from training.streaming import classify_stream
from webapp.actions import fitting
from webapp.store.tables.models import Model
from webapp.store.tables.projects import Project


def classified(
    project: Project, model: Model, path: Path, options: Options, counted: Callable[[int], None]
) -> Iterator[pd.DataFrame]:
    """A row for each of the file's rows, in order. A row without text gets no label."""
    recipe = fitting.load(project, model)
    names = np.array([label.name for label in project.labels], dtype=object)
    posts = read_posts(path, options, ZoneInfo(project.time_zone))
    tables = (table.rename(columns={"links": "link_words"}).drop(columns="context") for table in posts)
    for table, known in classify_stream(recipe, (table for table in tables if len(table))):
        probabilities = fitting.by_label(recipe, known).astype(float)
        probabilities = np.pad(probabilities, ((0, 0), (0, len(names) - probabilities.shape[1])))
        labels = names[probabilities.argmax(axis=1)]
        blank = (table["text"] == "").to_numpy()
        labels[blank], probabilities[blank] = None, np.nan
        columns = {f"p_{name}": column for name, column in zip(names, probabilities.round(4).T, strict=True)}
        rows = table[["id", "text", "target", "time", "region"]].replace(
            {"target": {"": None}, "region": {"": None}}
        )
        yield rows.assign(label=pd.array(labels, dtype="str"), **columns)
        counted(len(table))
