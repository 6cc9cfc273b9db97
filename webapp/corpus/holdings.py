"""What an import also held of things that the project had already.

A post, vote or cell is stored once, however many files have it. So each import keeps a record of those that
it repeated, and taking another import back leaves them in place. The record's numbers outlive its
import, since they also tell which cells did not come with their posts.
"""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from labeling.arrays import distinct
from training.archives import pack, unpack
from webapp.corpus import corpus, import_records
from webapp.db import blobs
from webapp.db.batching import Ids
from webapp.db.database import writing
from webapp.db.tables.corpus import Import
from webapp.db.tables.projects import Project

Mask = NDArray[np.bool_]
"""A flag for each post, or for each item, by its number."""


def same_cell(name: str) -> str:
    """The kind of holding: posts for which the file had the value that is stored in this cell."""
    return f"same {xxh3_64_hexdigest(name.encode())}"  # A column can be named after an annotator.


def filled_cell(name: str) -> str:
    """The kind of holding: posts that had no value in this cell until the file gave them one."""
    return f"filled {same_cell(name)}"


def _blob(import_id: int, part: str = "holdings") -> str:
    return f"import/{import_id}/{part}"


def _part(import_id: int, number: int) -> str:
    """As in a Fenwick tree, part n has the last n & -n additions up to the nth, so a series has few parts."""
    return _blob(import_id, "holdings" if number == 1 else f"holdings/{number}")


def _parts(import_id: int, last: int, after: int = 0) -> list[str]:
    return [_part(import_id, last), *_parts(import_id, last & (last - 1), after)] if last > after else []


def _merged_by(import_id: int, number: int) -> list[str]:
    return _parts(import_id, number - 1, after=number & (number - 1))


def _read(project: Project, names: Iterable[str]) -> list[dict[str, Ids]]:
    """Up to release 0.4.0, numbers were stored as masks."""
    stored = map(unpack, filter(None, (blobs.get(project.id, name) for name in names)))
    return [
        {kind: np.flatnonzero(own) if own.dtype == bool else own for kind, own in held.items()}
        for held in stored
    ]


def _size(project: Project) -> int:
    return max(project.last_post_id, project.last_item_id) - project.id_base


class Holdings:
    """One import's record, while it is being made.

    Besides cells, its masks are "posts", "items" and "targeted": items that got a target with their text.
    Its ids are those of "votes" and "decisions", and of the items that it "labelled".
    "siblings" are pairs of items, flattened: the import gave the second the earlier labels of the first.
    """

    def __init__(self, project: Project) -> None:
        self._project, self._size = project, _size(project)
        self.masks: dict[str, Mask] = defaultdict(lambda: np.zeros(self._size, bool))
        self.ids: dict[str, Ids] = {}
        # By cell and post id, the file's values that differ from the stored ones and may yet replace them.
        self.differing: dict[str, dict[str, Any]] = defaultdict(dict)

    def save(self, import_id: int, number: int) -> None:
        """As that import's addition `number`, before publishing it."""
        parts = _read(self._project, _merged_by(import_id, number))
        parts.append({kind: np.flatnonzero(mask) for kind, mask in self.masks.items()} | self.ids)
        kinds = {kind: [part[kind] for part in parts if kind in part] for part in parts for kind in part}
        held = {kind: np.concatenate(own) for kind, own in kinds.items()}
        held |= {kind: distinct(own).astype(np.int32) for kind, own in held.items() if kind not in self.ids}
        blobs.put(self._project.id, _part(import_id, number), pack(held, compressed=True))
        if any(self.differing.values()):
            stored = _differing_in(self._project, import_id)
            stored |= {cell: values | stored.get(cell, {}) for cell, values in self.differing.items()}
            with writing(keep_loaded=True):
                blobs.put(self._project.id, _blob(import_id, "differing"), orjson.dumps(stored))

    def drop_merged(self, import_id: int, number: int) -> None:
        """After publishing."""
        for name in _merged_by(import_id, number):
            blobs.delete(self._project.id, name)


def _differing_in(project: Project, import_id: int) -> dict[str, dict[str, Any]]:
    return orjson.loads(blobs.get(project.id, _blob(import_id, "differing")) or b"{}")


def is_recorded(project: Project, record: Import) -> bool:
    """Release 0.2.0 kept no such record."""
    return bool(blobs.names(project.id, _blob(record.id)))


def forget(project: Project, import_id: int) -> None:
    blobs.delete(project.id, _blob(import_id))
    forget_values(project, import_id)


def forget_values(project: Project, import_id: int) -> None:
    blobs.delete(project.id, _blob(import_id, "differing"))


def change_values(project: Project, import_id: int, change: Callable[[int, str, Any], Any]) -> None:
    """Pass each differing value, with its post's id and its cell, through `change`. None drops it."""
    stored = _differing_in(project, import_id)
    changed = {
        cell: {
            post: new for post, value in values.items() if (new := change(int(post), cell, value)) is not None
        }
        for cell, values in stored.items()
    }
    if changed != stored:
        with writing(keep_loaded=True):
            blobs.put(project.id, _blob(import_id, "differing"), orjson.dumps(changed))


class Holders:
    """Some published imports, and what any of them brought or held."""

    def __init__(self, project: Project, records: Sequence[Import]) -> None:
        self._project, self._records = project, records

    @cached_property
    def _held(self) -> list[dict[str, Any]]:
        names = (name for record in self._records for name in _parts(record.id, record.additions))
        return _read(self._project, names)

    @cached_property
    def _differing(self) -> dict[str, ChainMap[str, Any]]:
        merged: dict[str, ChainMap[str, Any]] = defaultdict(ChainMap)
        for record in self._records:
            for cell, values in _differing_in(self._project, record.id).items():
                merged[cell].maps.append(values)
        return merged

    def differing_value(self, post_id: int, cell: str) -> Any:
        """The first one's value for a cell that had another, or None."""
        return self._differing[cell].get(str(post_id))

    def brought(self, kind: str) -> Mask:
        """The "posts" or "items" that were new in one of them."""
        mask, first = np.zeros(_size(self._project), bool), corpus.first_id(self._project)
        for after, last in import_records.ranges(self._records, kind).tolist():
            mask[after + 1 - first : last + 1 - first] = True
        return mask

    def repeated(self, kind: str) -> Mask:
        mask = np.zeros(_size(self._project), bool)
        for own in (held[kind] for held in self._held if kind in held):
            mask[own] = True
        return mask

    def have(self, kind: str) -> Mask:
        return self.brought(kind) | self.repeated(kind)

    def supply(self, cell: str, everybody: "Holders") -> Mask:
        """The posts whose stored value in this cell is also in one of these imports."""
        came_with_post = self.brought("posts") & ~everybody.repeated(filled_cell(cell))
        return came_with_post | self.repeated(same_cell(cell))

    def ids(self, kind: str) -> Ids:
        return np.concatenate([np.empty(0, np.int64), *(held[kind] for held in self._held)])
