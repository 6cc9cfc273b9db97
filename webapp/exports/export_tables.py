"""The columns of the gold, votes and predictions exports."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from labeling.export.batches import Column, Columns, Kind, from_rows, take, without
from labeling.export.views import View
from webapp.corpus import import_records
from webapp.db.tables.projects import Project
from webapp.errors import Conflict
from webapp.exports import queries
from webapp.exports.queries import Moment, Rows
from webapp.models.queries import predictions

_ITEM: dict[str, Kind] = {"key": "integer", "id": "text", "text": "text", "target": "text", "context": "text"}
_GOLD: dict[str, Kind] = {
    **_ITEM,
    **{"time": "time", "label": "text", "best": "text", "majority": "text"},
    **{"confidence": "number", "votes": "integer", "source": "text"},
}
_VOTES: dict[str, Kind] = {
    **_ITEM,
    **{"annotator": "text", "label": "text", "stream": "text", "time": "time", "ms": "integer"},
}
_POSTS: dict[str, Kind] = {
    **{"id": "text", "text": "text", "target": "text"},
    **{"time": "time", "region": "text", "key": "integer"},
}


def _or_one_empty(batches: Iterable[Rows]) -> Iterator[Rows]:
    """An export without rows still has its header."""
    batches = iter(batches)
    return chain([next(batches, [])], batches)


class Tables:
    def __init__(self, project: Project, view: View, ids_only: bool) -> None:
        self._project, self._view, self._ids_only = project, view, ids_only
        # Context tells two items with the same words apart, so an export that has any needs it.
        self._with_context = not ids_only and queries.has_context(project)

    def gold(self, everything: bool) -> Iterator[Columns]:
        return self.gold_from(queries.gold(self._project, everything=everything, retired=True))

    def gold_from(self, batches: Iterable[Rows]) -> Iterator[Columns]:
        for rows in _or_one_empty(batches):
            columns = without(from_rows(_GOLD, rows), "time")
            confidence = [value and round(value, 4) for value in columns["confidence"].values]
            yield self._finished(
                columns | {"confidence": Column("number", confidence)}, "best", "label", "majority"
            )

    def votes(self, moment: Moment, pseudonyms: Mapping[int, str] | None = None) -> Iterator[Columns]:
        voters = moment.voters
        names = pseudonyms or {voter.id: voter.name for voter in voters}
        excluded = {voter.id: bool(voter.excluded) for voter in voters}
        for rows in _or_one_empty(queries.votes(self._project, moment)):
            columns = from_rows(_VOTES, rows)
            members = columns["annotator"].values
            columns["annotator"] = Column("text", list(map(names.__getitem__, members)))
            columns["excluded"] = Column("boolean", list(map(excluded.__getitem__, members)))
            yield self._finished(columns, "label")

    def predictions(self) -> Iterator[Columns]:
        predicted = predictions.load(self._project)
        if predicted is None:
            raise Conflict("The model's predictions are being made again. Try again shortly.")
        classes, best = self._view.classes, predicted.best
        is_shown = np.array([name is not None for name in self._view.names])
        done = [record for record in import_records.listed(self._project) if record.status == "done"]
        split = [tuple(record.added["posts"]) for record in done if record.options.get("sentences")]
        for rows in _or_one_empty(queries.posts(self._project, split)):
            columns = from_rows(_POSTS, rows)
            items = np.array(columns["key"].values, np.int64)
            places = np.minimum(np.searchsorted(predicted.item_ids, items), len(best) - 1)
            scored = predicted.item_ids[places] == items
            merged = np.where(scored[:, None], self._view.merge(predicted.probabilities[places]), np.nan)
            labels: Any = np.where(scored, np.array(classes, object)[merged.argmax(axis=1)], None)
            columns["label"] = Column("text", labels.tolist())
            for name, values in zip(classes, merged.round(4).T.tolist(), strict=True):
                columns[f"p_{name}"] = Column("number", values)
            if not (kept := is_shown[best[places]]).all():
                columns = take(columns, np.flatnonzero(kept).tolist())
            yield without(columns, "key", *(["text"] if self._ids_only else []))

    def _finished(self, columns: Columns, *label_columns: str) -> Columns:
        """Name the labels. The first of their columns decides whether the view keeps a row."""
        deciding = columns[label_columns[0]].values
        for name in label_columns:
            columns[name] = Column("text", self._view.name_all(columns[name].values))
        if None in self._view.names:
            columns = take(columns, [at for at, name in enumerate(self._view.name_all(deciding)) if name])
        context = {"context": columns["context"]} if self._with_context else {}
        return without(columns, "key", "context", *(["text"] if self._ids_only else [])) | context
