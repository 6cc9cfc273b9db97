"""The predictions that an import brings. What cannot be read is counted, and never stops the file."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from labeling.arrays import Flags, Ints
from labeling.corpus.columns import Predicted
from labeling.corpus.label_names import NONE, LabelNames, is_missing
from labeling.corpus.posts import Posts
from labeling.errors import InputError
from labeling.labels import Label
from labeling.names import plain_letters

_LISTED = 5


class Found(NamedTuple):
    """A row for each prediction of one source. It is stored under these names, so they must stay."""

    items: np.ndarray  # numbers in the project, from 0
    probabilities: np.ndarray  # a column for each label that the project had, in its order
    any_target: Flags  # The file named no target, so it holds for the text.

    def take(self, rows: np.ndarray) -> "Found":
        return Found(self.items[rows], self.probabilities[rows], self.any_target[rows])


class MachineLabels:
    def __init__(self, labels: Sequence[Label], mapping: Mapping[str, str]) -> None:
        self._labels = labels
        self._names: dict[str, LabelNames] = defaultdict(lambda: LabelNames(labels, mapping))
        self._bad_numbers: dict[str, Counter[str]] = defaultdict(Counter)
        self._parts: dict[str, list[Found]] = defaultdict(list)

    def add(self, posts: Posts, rows: Ints, items: Ints) -> None:
        """Row `rows[i]` of the batch is about item `items[i]`."""
        for source in posts.columns.predicted:
            read = self._read_probabilities if source.by_label else self._read_labels
            probabilities = read(posts, source)[rows].astype(np.float32)
            kept = probabilities.any(axis=1)
            any_target = np.full(kept.sum(), not posts.columns.get("target"))
            self._parts[source.name].append(Found(items[kept], probabilities[kept], any_target))

    def _read_labels(self, posts: Posts, source: Predicted) -> np.ndarray:
        places = self._names[source.name].places(posts.rows.column(source.label))
        confidence = self._numbers(posts, source, source.confidence)
        lacking = np.isnan(confidence)
        confidence[lacking] = 1 if lacking.all() else np.nanmedian(confidence)
        # However unsure the machine was, its label stays the likeliest.
        confidence = np.maximum(confidence, 1.01 / len(self._labels))
        return _completed(np.where(places[:, None] == range(len(self._labels)), confidence[:, None], np.nan))

    def _read_probabilities(self, posts: Posts, source: Predicted) -> np.ndarray:
        names = self._names[source.name]
        places = names.places([label for label, _ in source.by_label])
        if (places == NONE).all():
            raise InputError(
                f"No column of {source.name} is named after a label: they have "
                f"{_listing(Counter(label for label, _ in source.by_label), False)} for the *. "
                "Say which label each one is (--map OLD=NEW)."
            )
        given = np.full((len(posts.ids), len(self._labels)), np.nan)
        for place, (label, column) in zip(places, source.by_label, strict=True):
            if place != NONE:
                numbers = self._numbers(posts, source, column)
                given[:, place] = np.where(np.isnan(given[:, place]), 0, given[:, place]) + numbers
            else:
                names.places([label] * (len(given) - 1))  # so that its rows are counted
        # Half a row of probabilities would be a wrong prediction.
        given[np.isnan(given[:, places[places != NONE]]).any(axis=1)] = np.nan
        return _completed(given)

    def _numbers(self, posts: Posts, source: Predicted, column: str | None) -> np.ndarray:
        if column is None:
            return np.full(len(posts.ids), np.nan)
        cells = posts.rows.column(column)
        numbers = np.fromiter(map(_probability, cells), float, len(cells))
        unread = Counter(cells[row].strip() for row in np.flatnonzero(np.isnan(numbers)).tolist())
        self._bad_numbers[source.name].update({cell: n for cell, n in unread.items() if not is_missing(cell)})
        return numbers

    def found(self) -> dict[str, Found]:
        """By source. Of several rows about one item, the last counts."""
        return {name: each for name, parts in self._parts.items() if len((each := _latest(parts)).items)}

    def notes(self) -> list[str]:
        notes, known = [], ", ".join(label.name for label in self._labels)
        for name, parts in self._parts.items():
            if unknown := self._names[name].unknown:
                notes.append(
                    f"Values of {name} that are no label, and were left out: {unknown.total():,}, such as "
                    f"{_listing(unknown)}. The labels are {known}. To use them, import the file again and "
                    "say which label each one is (--map OLD=NEW)."
                )
            if bad := self._bad_numbers[name]:
                notes.append(
                    f"Values of {name} that are no probability, and were left out: {bad.total():,}, such as "
                    f"{_listing(bad)}. Write them from 0 to 1, or with a % sign."
                )
            if not any(len(part.items) for part in parts):
                notes.append(f"{name} has no prediction that could be read, so no source was added.")
        return notes


def _latest(parts: Sequence[Found]) -> Found:
    """Each item's last prediction, in order of item."""
    joined = Found._make(np.concatenate(columns)[::-1] for columns in zip(*parts, strict=True))
    return joined.take(np.unique(joined.items, return_index=True)[1])


def _probability(cell: str) -> float:
    text = plain_letters(cell).strip().replace(",", ".")
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return np.nan
    return number if 0 <= number <= 1 + 1e-6 else np.nan


def _completed(given: np.ndarray) -> np.ndarray:
    """Rows that add up to 1, or to 0 where nothing is given. Labels without a number share what is left."""
    lacking = np.isnan(given)
    left = np.maximum(1 - np.nansum(given, axis=1), 0) / np.maximum(lacking.sum(axis=1), 1)
    rows = np.where(lacking, (left * ~lacking.all(axis=1))[:, None], given)
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-30)


def _listing(counts: Counter[str], counted: bool = True) -> str:
    return ", ".join(f'"{name[:40]}"' + f" ({n:,})" * counted for name, n in counts.most_common(_LISTED))
