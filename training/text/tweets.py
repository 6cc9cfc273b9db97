"""The one input shape of every recipe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from labeling.errors import InputError

COLUMNS = ("text", "target", "author", "link_words", "context")
_USUAL_LENGTH = 400
_READ_OF_CONTEXT = 600


@dataclass(frozen=True)
class Tweets:
    """Parallel arrays of strings. What is unknown is the empty string."""

    text: np.ndarray
    target: np.ndarray
    author: np.ndarray
    link_words: np.ndarray
    context: np.ndarray  # the quoted or parent text

    @classmethod
    def of(cls, data: Any) -> "Tweets":
        """Accept texts, or a table or dict with `text` and any of the other columns."""
        if isinstance(data, Tweets):
            return data
        if isinstance(data, str):
            raise InputError("Pass a list of texts, not a single text.")
        if not isinstance(data, dict) and not hasattr(data, "columns"):
            data = {"text": data}
        if "text" not in data:
            raise InputError("The table needs a column named text.")
        blank = np.full(len(data["text"]), "", dtype=object)
        return cls(*(_strings(data[column]) if column in data else blank for column in COLUMNS))

    @classmethod
    def joined(cls, parts: Sequence["Tweets"]) -> "Tweets":
        return cls(*(np.concatenate([getattr(part, column) for part in parts]) for column in COLUMNS))

    @property
    def quoted(self) -> list[str]:
        """As much of each context as models read. A whole thread would drown the tweet."""
        return [each[:_READ_OF_CONTEXT] for each in self.context]

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, rows: slice | np.ndarray) -> "Tweets":
        return Tweets(*(getattr(self, column)[rows] for column in COLUMNS))

    def batches(self, size: int) -> Iterator["Tweets"]:
        """At most `size` rows each, and fewer where the texts are much longer than tweets."""
        lengths = np.maximum(np.fromiter(map(len, self.text), np.int64, len(self)), _USUAL_LENGTH)
        number = (np.cumsum(lengths) - lengths) // (size * _USUAL_LENGTH)
        edges = [*np.unique(number, return_index=True)[1], len(self)]
        return (self[start:end] for start, end in pairwise(edges))


def _strings(values: Any) -> np.ndarray:
    column = np.atleast_1d(np.asarray(values, object))
    if pd.api.types.infer_dtype(column, skipna=False) == "string":
        return column
    return np.fromiter(map(str, np.where(pd.isna(column), "", column)), object, len(column))
