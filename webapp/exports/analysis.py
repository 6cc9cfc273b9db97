"""The table for R or pandas: a row per post and target, with all that a corrected analysis needs."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import orjson

from labeling.export.answers import Answers
from labeling.export.batches import Column, Columns, Kind, take
from webapp.corpus import authorship, columns, corpus, working_part
from webapp.corpus.selections import Selection
from webapp.db.database import snapshot
from webapp.db.tables.corpus import Post
from webapp.db.tables.projects import Project
from webapp.exports import queries
from webapp.exports.groups import selected
from webapp.exports.layouts import Layout
from webapp.gold import tally_sheet
from webapp.models import sources
from webapp.models.queries import predictions
from webapp.sampling import samples

# Longer ones are ids, which R would round.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})\.([0-9]{0,19}[1-9]|0)")


ByItem = dict[str, tuple[Kind, np.ndarray]]


def batches(layout: Layout, ids_only: bool, selection: Selection | None = None) -> Iterator[Columns]:
    """With `ids_only` there is no text, author or column of the file, since any of them can name a person."""
    project = layout.project
    # This fixes the last post, so that an import which ends meanwhile brings no column unseen.
    posts = queries.posts(project, with_others=True)
    head = next(posts)
    authors = None if ids_only else authorship.read(project)
    own_kinds = {} if ids_only else _own_kinds(project)
    by_item, weights = _by_item(layout), _weights(project)
    is_live = ~np.isnan(by_item["chance"][1])
    seen = np.zeros(len(is_live), bool)
    for batch in (selected(each, selection) for each in chain([head], posts)):
        rows = np.array(batch["item"].values, np.int64) - project.id_base
        # An item that came meanwhile is looked up in the spare last row.
        if not (kept := is_live.take(rows, mode="clip")).all():
            batch, rows = take(batch, np.flatnonzero(kept).tolist()), rows[kept]
        first = np.zeros(len(rows), bool)
        first[np.unique(rows, return_index=True)[1]] = True
        first &= ~seen[rows]
        seen[rows] = True
        table: Columns = {
            name: batch[name] for name in ("id", "text", "target", "time", "region", "group") if name in batch
        }
        numbers = np.array(batch["post"].values, np.int64) - project.id_base
        if authors:
            wrote = authors.of(numbers).tolist()
            table["author"] = Column("text", [None if at < 0 else authors.shown(at) for at in wrote])
            table["author_id"] = Column("text", [None if at < 0 else authors.ids[at] or None for at in wrote])
        else:
            del table["text"]
        table["item_number"] = Column("integer", rows.tolist())
        table["first"] = Column("boolean", first.tolist())
        table |= {name: Column("number", each.take(numbers, mode="clip").tolist()) for name, each in weights}
        table |= {name: Column(kind, values[rows].tolist()) for name, (kind, values) in by_item.items()}
        yield table | _own_columns(batch["others"].values, own_kinds, set(table))


def _weights(project: Project) -> list[tuple[str, np.ndarray]]:
    """By post number. An attached folder's working part has more than its share of the much copied texts."""
    if (found := working_part.in_use(project)) is None:
        return []
    posts, items = corpus.post_items(project) - project.id_base
    weights = np.zeros((2, posts.max(initial=0) + 2))
    weights[:, posts] = working_part.read(project, found, posts).weights(items)
    return list(zip(("text_weight", "post_weight"), weights.round(6), strict=True))


def _by_item(layout: Layout) -> ByItem:
    """The columns that copies share, by item number, as they stand at one moment."""
    with snapshot():
        size = layout.project.last_item_id - layout.project.id_base + 2
        each = [_of_question(answers, layout.parts(answers), size) for answers in layout.answers]
    if not layout.wide:
        return each[0]
    main = each[layout.project.codebook.questions.index(layout.project.codebook.main)]
    design = {name: main[name] for name in ("sampled", "chance", "stratum")}
    table = {answers.heading("gold"): own["gold"] for answers, own in zip(layout.answers, each, strict=True)}
    table |= design
    for answers, own in zip(layout.answers, each, strict=True):
        # One sample serves all questions, but imported gold is each question's own.
        shared = all(np.array_equal(own[name][1], design[name][1], equal_nan=True) for name in design)
        table |= {answers.heading(name): own[name] for name in own if not (shared and name in design)}
    return table


def _of_question(answers: Answers, parts: list[Project], size: int) -> ByItem:
    base, width = parts[0].id_base, len(parts[0].labels)
    tallies = [tally_sheet.read(own) for own in parts]
    sample = samples.read(parts[0], tallies[0])
    live, nothing = sample.item_ids - base, np.full((size, width), np.nan, np.float32)

    def spread(numbers: np.ndarray, values: np.ndarray, missing: Any) -> np.ndarray:
        column = np.full((size, *values.shape[1:]), missing, values.dtype)
        column[numbers[numbers < size - 1]] = values[numbers < size - 1]
        return column

    def stored(column: Column) -> tuple[Kind, np.ndarray]:
        return column.kind, np.fromiter(column.values, object, size)

    def of_source(name: str) -> list[np.ndarray]:
        return [spread(live, own[name].probabilities, 0) if name in own else nothing for own in others]

    models = map(predictions.load, parts)
    predicted = [spread(own.item_ids - base, own.probabilities, np.nan) if own else nothing for own in models]
    others = [sources.load(own, sample.item_ids) if sources.names(own) else {} for own in parts]
    places = np.array([*range(width), None], object)
    return {
        "gold": stored(
            answers.named([places[spread(own.number, own.label, -1)].tolist() for own in tallies])
        ),
        "votes": ("integer", np.max([spread(own.number, own.votes, 0) for own in tallies], axis=0)),
        "sampled": ("boolean", spread(live, sample.in_sample, False)),
        "chance": ("number", spread(live, sample.chance.astype(float).round(12), np.nan)),
        "stratum": ("integer", spread(live, np.where(sample.given, 0, sample.stratum), 0)),
        "predicted": stored(answers.likeliest(predicted)),
        **{f"p_{name}": ("number", values.round(6)) for name, values in answers.chances(predicted).items()},
        **{
            f"predicted_{name}": stored(answers.likeliest(of_source(name)))
            for name in dict.fromkeys(chain(*others))
        },
    }


def _own_kinds(project: Project) -> dict[str, Kind]:
    """The files' other columns, in their order. One is numeric only if that loses nothing of any cell."""
    kinds: dict[str, Kind] = {}
    for _, others in columns.walk(
        project, Post.extra, only=Post.extra.is_not(None) & Post.excluded.is_(None)
    ):
        rows = list(map(orjson.loads, others))
        for name in dict.fromkeys(name for names in dict.fromkeys(map(tuple, rows)) for name in names):
            if kinds.setdefault(name, "integer") != "text":
                cells = {row.get(name) or "0" for row in rows}
                if rest := [cell for cell in cells if not _INTEGER.fullmatch(cell)]:
                    kinds[name] = "number" if all(map(_DECIMAL.fullmatch, rest)) else "text"
    return kinds


def _own_columns(others: Sequence[str | None], kinds: dict[str, Kind], taken: set[str]) -> Columns:
    rows: list[dict[str, str]] = [orjson.loads(each) if each and kinds else {} for each in others]
    table: Columns = {}
    for name, kind in kinds.items():
        read, heading = {"integer": int, "number": float}.get(kind, str), name
        while heading in taken or heading in table or (heading != name and heading in kinds):
            heading = f"file_{heading}"
        table[heading] = Column(kind, [read(cell) if (cell := row.get(name)) else None for row in rows])
    return table
