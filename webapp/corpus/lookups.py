"""Finds a project's posts or items by a hash, reading only a few pages however many there are.

An index on the big tables would make every import slow. This one is brought up to date by the next import
that needs it, in sorted runs that merge as they reach like size. It holds half of each hash, and rows that
have gone, so it only names candidates. Only for the holder of the corpus mutex.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import orjson
from numpy.typing import NDArray
from sqlalchemy import delete, insert, select

from labeling.arrays import distinct
from labeling.corpus.hashes import Hashes
from webapp.db.batching import Ids
from webapp.db.database import db, writing
from webapp.db.scanning import among
from webapp.db.tables.corpus import HashPage
from webapp.db.tables.projects import Project

Entries = NDArray[np.uint64]
"""Sorted. The upper half of each is that of a hash, and the lower half is an id less `project.id_base`."""
Reader = Callable[[int, int], tuple[Ids, Hashes]]
"""The rows after one id and up to another."""

# Fewer new rows than this are read from their table each time, which is quicker than storing them.
SMALLEST_RUN = 5000
_PAGE, _PAGES_AT_ONCE = 1024, 200
_LOWER = np.uint64(0xFFFFFFFF)
_LIST = 0  # the run whose one page lists the others


@dataclass
class _Run:
    last: int  # of the numbers that it covers, which names it
    n_pages: int
    pages: dict[int, bytes] = field(default_factory=dict)  # those that have been read
    entries: Entries = field(default_factory=lambda: np.empty(0, np.uint64))

    def page_of(self, entries: Entries) -> Ids:
        return ((entries >> 32) * self.n_pages >> 32).astype(np.int64)


class Lookup:
    def __init__(self, project: Project, kind: str, last_id: int, read: Reader) -> None:
        self._base, self._own = project.id_base, {"project_id": project.id, "kind": kind}
        listed = db.session.scalar(select(HashPage.entries).filter_by(**self._own, run=_LIST))
        self._runs = [_Run(*each) for each in orjson.loads(listed or b"[]")]
        after = self._base + (self._runs[-1].last if self._runs else 0)
        ids, hashes = read(after, last_id)
        self._newest = np.sort(hashes.view(np.uint64) & ~_LOWER | (ids - self._base).astype(np.uint64))
        if last_id - after >= SMALLEST_RUN:
            self._store(last_id - self._base)

    def find(self, hashes: Hashes) -> Ids:
        """In order. Among them is every row that has one of these hashes."""
        lowest, found = np.sort(hashes.view(np.uint64) & ~_LOWER), []
        lowest = np.delete(lowest, np.flatnonzero(lowest[1:] == lowest[:-1]))
        for entries in (self._newest, *(self._read(run, run.page_of(lowest)) for run in self._runs)):
            starts = np.searchsorted(entries, lowest)
            counts = np.searchsorted(entries, lowest | _LOWER, "right") - starts
            places = np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
            found.append((entries[places] & _LOWER).astype(np.int64))
        return distinct(np.concatenate(found)) + self._base

    def _read(self, run: _Run, pages: Ids) -> Entries:
        if wanted := set(distinct(pages).tolist()).difference(run.pages):
            query = select(HashPage.page, HashPage.entries).filter_by(**self._own, run=run.last)
            rows = db.session.connection().execute(query.where(among(HashPage.page, sorted(wanted))))
            run.pages.update((page, entries) for page, entries in rows)
            run.entries = np.frombuffer(b"".join(map(run.pages.__getitem__, sorted(run.pages))), "<u8")
        return run.entries

    def _store(self, last: int) -> None:
        while self._runs and self._runs[-1].n_pages * _PAGE <= 2 * max(len(self._newest), _PAGE):
            run = self._runs.pop()
            earlier = self._read(run, np.arange(run.n_pages))
            self._newest = np.sort(np.concatenate([earlier, self._newest]), kind="stable")
        run, entries = _Run(last, len(self._newest) // _PAGE + 1), self._newest.astype("<u8")
        edges = np.searchsorted(run.page_of(entries), np.arange(run.n_pages + 1))
        rows = [
            {**self._own, "run": last, "page": page, "entries": entries[start:stop].tobytes()}
            for page, (start, stop) in enumerate(pairwise(edges))
        ]
        kept = [(each.last, each.n_pages) for each in (*self._runs, run)]
        rows.append({**self._own, "run": _LIST, "page": 0, "entries": orjson.dumps(kept)})
        # Without its list a lookup is empty, so an interruption only costs making it again.
        stale = HashPage.run.not_in([each.last for each in self._runs])
        for start in range(0, len(rows), _PAGES_AT_ONCE):
            with writing(background=True, keep_loaded=True):
                if not start:
                    db.session.connection().execute(delete(HashPage).filter_by(**self._own).where(stale))
                db.session.connection().execute(insert(HashPage), rows[start : start + _PAGES_AT_ONCE])


def forget(project: Project, *kinds: str) -> None:
    """Call it before or while a stored row gets another hash."""
    with writing(background=True, keep_loaded=True):
        lists = delete(HashPage).filter_by(project_id=project.id, run=_LIST).where(HashPage.kind.in_(kinds))
        db.session.connection().execute(lists)
