"""Brings the ledgers of a folder up to date. Only the parts that have none are read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import orjson

from labeling.corpus import cut_retweets
from labeling.corpus.hashes import hash_texts
from training.cluster.parts import Part
from training.folders.ledgers import Books, Shelf, key_of
from training.folders.reading import Reading, Task

# They are held in memory while their originals are looked for.
MAX_CUT_RETWEETS = 2_000_000
Runner = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[tuple[Any, Any]]]
"""`training.cluster.running.run`, with its client and progress."""


def scan(shelf: Shelf, parts: Sequence[Part], reading: Reading, run: Runner) -> tuple[Books, set[str]]:
    """The ledgers, and the names of the files that had to be read. Each is kept as soon as it is made."""
    read, notes = _read_what_lacks(shelf, parts, reading, run), []
    cut = set[str]()
    for part in parts:
        cut.update(shelf.note(part, "cut", ()) if len(cut) <= MAX_CUT_RETWEETS else ())
    if len(cut) > MAX_CUT_RETWEETS:
        notes.append(
            f"Over {MAX_CUT_RETWEETS:,} different retweets were cut short. "
            "Those in new files count as texts of their own."
        )
    elif cut:
        _find_originals(shelf, parts, reading, run, list(cut))
        read |= _read_what_lacks(shelf, parts, reading, run)
    books = Books(shelf, parts)
    books.notes = dict.fromkeys(notes) | books.notes
    return books, read


def task_of(shelf: Shelf, part: Part, rows: np.ndarray | None = None) -> Task:
    return Task(part, shelf.note(part, "originals", {}), rows)


def _read_what_lacks(shelf: Shelf, parts: Sequence[Part], reading: Reading, run: Runner) -> set[str]:
    def is_done(part: Part) -> bool:
        opened = shelf.open(part)
        return opened is not None and opened[1]["joined"] == key_of(task_of(shelf, part).originals)

    lacking = [part for part in parts if not is_done(part)]
    for task, read in run(reading, _Tasks(shelf, lacking)) if lacking else ():
        if read.cut:
            shelf.put(task.part, orjson.dumps(read.cut), "cut")
        shelf.put(task.part, read.ledger)
    return {part.file.name for part in lacking}


class _Tasks:
    """Made one at a time, and with a length for the progress."""

    def __init__(self, shelf: Shelf, parts: Sequence[Part]) -> None:
        self._shelf, self._parts = shelf, parts

    def __len__(self) -> int:
        return len(self._parts)

    def __iter__(self) -> Iterator[Task]:
        return (task_of(self._shelf, part) for part in self._parts)


def _find_originals(
    shelf: Shelf, parts: Sequence[Part], reading: Reading, run: Runner, cut: list[str]
) -> None:
    """An original may be in any file. Only the texts that begin as a cut retweet does are fetched."""
    openings = np.unique(hash_texts(map(cut_retweets.opening, cut)).astype("u4"))
    wanted = []
    for part in parts:
        opened = shelf.open(part)
        assert opened
        rows = opened[0].rows()
        places = np.unique(rows["row"][np.isin(rows["opening"], openings)])
        if shelf.note(part, "alike", {}).get("rows", key_of([])) != key_of(places.tolist()):
            wanted.append(Task(part, {}, places))
    for task, texts in run(reading.texts, wanted) if wanted else ():
        whole = list(set(texts).difference(cut_retweets.those_cut(texts)))
        shelf.put(
            task.part, orjson.dumps({"rows": key_of(task.rows.tolist()), "texts": sorted(whole)}), "alike"
        )

    def alike() -> Iterator[list[str]]:
        return chain([cut], (shelf.note(part, "alike", {}).get("texts", []) for part in parts))

    originals = cut_retweets.CutRetweets(alike, tuple).whole(cut)
    for part in parts:
        own = {text: originals[text] for text in shelf.note(part, "cut", ()) if text in originals}
        if own != shelf.note(part, "originals", {}):
            shelf.put(part, orjson.dumps(own), "originals")
