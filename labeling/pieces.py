"""A batch of texts cut at white space, so that work is done once for each distinct piece."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_WHITE_SPACE = [int.from_bytes(b"\1" + each.encode()) for each in map(chr, range(0x3001)) if each.isspace()]


class Pieces(NamedTuple):
    """All pieces in order: the i-th is `distinct[piece[i]]`, in text `row[i]`. Some may be empty.

    A piece is in `distinct` once for each kind of white space that it follows.
    """

    distinct: pa.Array
    piece: np.ndarray
    row: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str] | np.ndarray) -> "Pieces":
        # Arrow's own splitting copies every piece, and takes ten times as long as marking where they start.
        _, offsets, letters = as_column(texts).buffers()
        edges = np.frombuffer(offsets, np.int64, len(texts) + 1)
        opens = np.append(_spaces(np.frombuffer(letters, np.uint8, edges[-1])), True)
        opens[1:] &= ~opens[:-1]
        opens[edges] = True
        starts = np.flatnonzero(opens).astype(np.int64, copy=False)
        spaced = pa.LargeStringArray.from_buffers(len(starts) - 1, pa.py_buffer(starts), letters)
        numbered = spaced.dictionary_encode()
        rows = np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(np.searchsorted(starts, edges)))
        distinct = pc.utf8_ltrim_whitespace(numbered.dictionary)
        return cls(distinct, numbered.indices.to_numpy().astype(np.intp), rows)


def _spaces(letters: np.ndarray) -> np.ndarray:
    """The bytes of UTF-8 at which white space starts."""
    found = letters == ord(" ")
    # White space other than that is a control character, or starts with C2, E1, E2 or E3.
    others = np.flatnonzero((letters < ord(" ")) | (letters == 0xC2) | (letters - 0xE1 < 3))
    code = np.ones(len(others), np.int32)  # The leading 1 keeps a zero byte from vanishing.
    for byte in range(3):
        code = code << 8 | letters.take(others + byte, mode="clip")
        found[others[np.isin(code, _WHITE_SPACE)]] = True
    return found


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


def as_lines(column: pa.Array) -> str:
    """One text in which "\\n" ends each value, made without a Python object for each."""
    values = pa.concat_arrays([column, as_column([""])])
    whole = pa.LargeListArray.from_arrays([0, len(values)], values)
    return pc.binary_join(whole, pa.scalar("\n", values.type))[0].as_py()


def from_lines(lines: str) -> pa.Array:
    """Undoes `as_lines`."""
    return pc.split_pattern(as_column([lines]), "\n").values[:-1]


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
