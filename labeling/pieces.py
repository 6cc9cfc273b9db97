"""A batch of texts cut at white space, so that work is done once for each distinct piece."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


class Pieces(NamedTuple):
    """All pieces in order: the i-th is `distinct[piece[i]]`, in text `row[i]`. Some may be empty."""

    distinct: pa.Array
    piece: np.ndarray
    row: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str] | np.ndarray) -> "Pieces":
        split = pc.utf8_split_whitespace(as_column(texts))
        numbered = split.values.dictionary_encode()
        rows = np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(split.offsets))
        return cls(numbered.dictionary, numbered.indices.to_numpy().astype(np.intp), rows)


def as_column(texts: Sequence[str] | np.ndarray) -> pa.Array:
    try:
        return pa.array(texts, pa.large_string())
    except UnicodeEncodeError:  # Half an emoji, where a text was cut.
        return as_column(
            [text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in texts]
        )


def fits(column: pa.Array, pattern: str) -> np.ndarray:
    """Where a pattern in RE2's syntax is found."""
    return pc.match_substring_regex(column, pattern).to_numpy(zero_copy_only=False)


def by_line(found: list[str]) -> tuple[pa.Array, np.ndarray]:
    """Of words among which "\\n" ends each line: the words, and how many each line has."""
    column = as_column(found)
    is_end = pc.equal(column, "\n")
    return column.filter(pc.invert(is_end)), np.diff(
        pc.indices_nonzero(is_end).to_numpy().astype(int), prepend=-1
    ) - 1


def spans_of(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges with these starts and lengths, one after another."""
    places = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    places += np.arange(len(places))
    return places
