"""Classify tables or the parts of a folder, in order, holding only a few at a time: here or on a cluster."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from labeling.corpus.targets import Matcher, Target, which_target
from labeling.errors import InputError
from training.cluster import connecting
from training.cluster.files import File
from training.cluster.parts import PART_ROWS, Part, parts_of
from training.cluster.posts import Choices, FileReader
from training.cluster.running import run
from training.cores import usable_cores
from training.recipe import Recipe
from training.storage import dump_model, load_model

# Starting a cluster takes about as long as it saves on this many rows.
_WORTH_A_CLUSTER = 200_000
# An encoder is slow enough to want progress shown.
_ENCODED_ROWS = 1000

Piece = TypeVar("Piece")
Result = TypeVar("Result")
Classified = tuple[pd.DataFrame, list[np.ndarray]]
"""A table with its `target` column filled in, and each model's probabilities."""


@dataclass(frozen=True)
class Cluster:
    """Where the user asked for neither, a local cluster serves if it is installed and worth starting."""

    scheduler: str | None = None
    workers: int | None = None


class Classifier:
    """Models that read the same rows. They travel in their stored form."""

    def __init__(self, models: Sequence[Recipe]) -> None:
        self.models = models
        self.encodes = any(model.encodes_everything or "encoder" in model.choices_ for model in models)
        self._known = [Target(name, tuple(aliases)) for name, aliases in (models[0].targets or {}).items()]
        self._matcher = Matcher(self._known)

    def __reduce__(self) -> tuple[Any, ...]:
        return _loaded, (list(map(dump_model, self.models)),)

    def __call__(self, table: pd.DataFrame) -> Classified:
        """A row that names no target gets the one that its text mentions, if there is just one."""
        table = table.rename(columns={"links": "link_words"})
        if known := self._known:
            codes, typed = pd.factorize(table["target"])
            places = [which_target(each, known) if each else None for each in typed]
            names = [each if at is None else known[at].name for each, at in zip(typed, places, strict=True)]
            targets = np.array(names, object)[codes]
            blank = np.flatnonzero(targets == "")
            found = self._matcher.match(table["text"].iloc[blank].tolist())
            single = found.sum(axis=1) == 1
            targets[blank[single]] = [known[place].name for place in found[single].argmax(axis=1)]
            table = table.assign(target=pd.array(targets, dtype="str"))
        return table, [model.predict_proba(table) for model in self.models]


def _loaded(stored: list[bytes]) -> Classifier:
    return Classifier(list(map(load_model, stored)))


def classify_stream(
    classifier: Classifier, tables: Iterable[pd.DataFrame], cluster: Cluster
) -> Iterator[Classified]:
    if classifier.encodes:
        tables = (t.iloc[at : at + _ENCODED_ROWS] for t in tables for at in range(0, len(t), _ENCODED_ROWS))
    tables, head, rows = iter(tables), [], 0
    while not classifier.encodes and rows <= _WORTH_A_CLUSTER and (table := next(tables, None)) is not None:
        head.append(table)
        rows += max(len(table), table.memory_usage().sum() // 1000)  # A long text counts as several.
    return (
        result for _, result in _spread(classifier, chain(head, tables), cluster, rows > _WORTH_A_CLUSTER)
    )


class PartResult(NamedTuple):
    """`found` are the columns that were taken for targets and contexts."""

    tables: list[Classified]
    found: dict[str, str]
    trouble: str | None = None


def classify_files(
    classifier: Classifier,
    files: Sequence[File],
    choices: Choices,
    cluster: Cluster,
    folder: Path,
    progress: Callable[[float], None],
) -> Generator[tuple[File, PartResult], None, None]:
    """At least one result for each file. One that cannot be read has a `trouble`, and the others go on."""
    parts = []
    for file in files:
        try:
            parts += parts_of([file], _ENCODED_ROWS if classifier.encodes else PART_ROWS)
        except InputError as error:
            yield file, PartResult([], {}, str(error))
    rows, done = sum(part.rows for part in parts), 0
    is_large = rows > _WORTH_A_CLUSTER and not classifier.encodes
    work = _PartClassifier(classifier, choices)
    for part, result in _spread(work, parts, cluster, is_large, folder) if parts else ():
        yield part.file, result
        progress((done := done + part.rows) / max(rows, 1))


class _PartClassifier:
    def __init__(self, classifier: Classifier, choices: Choices) -> None:
        self._classifier, self._choices = classifier, choices
        self._reader: FileReader | None = None

    def __call__(self, part: Part) -> PartResult:
        if not part.rows:
            return PartResult([], {})
        try:
            if self._reader is None or self._reader.file != part.file:
                self._reader = FileReader(part.file, self._choices)
            return PartResult(list(map(self._classifier, self._reader.posts(part))), self._reader.found)
        except InputError as error:
            said = str(error)
            return PartResult([], {}, said if part.file.name in said else f"{part.file.name}: {said}")


def _spread(
    work: Callable[[Piece], Result],
    pieces: Iterable[Piece],
    cluster: Cluster,
    is_large: bool,
    folder: Path | None = None,
) -> Iterator[tuple[Piece, Result]]:
    if cluster != Cluster() or (is_large and usable_cores() > 1 and connecting.is_installed()):
        with connecting.connected(cluster.scheduler, cluster.workers, folder) as client:
            yield from run(client, work, pieces)
    else:
        yield from ((piece, work(piece)) for piece in pieces)
