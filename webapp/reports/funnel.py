"""The papers' funnel: from the rows that were read to the items that were counted."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from webapp.corpus import corpus, import_records
from webapp.db.database import snapshot
from webapp.db.tables.corpus import Import
from webapp.db.tables.projects import Project
from webapp.estimates.queries import outlines
from webapp.gold import tally_sheet
from webapp.models.queries import predictions


class Stages(NamedTuple):
    """From `labelled` on, an item goes by its gold or else the model, and counts as in the estimates."""

    posts: int
    items: int
    settled: int
    labelled: int
    political: int
    positive: int
    negative: int


class Funnel(NamedTuple):
    by_target: dict[str | None, Stages]
    total: Stages  # of the race
    others: Stages  # about nobody in the race


def of_imports(project: Project) -> dict[str, Any]:
    """What became of the rows, and how many imports had which options. A file's name could be an author's."""
    filters = Counter[str]()
    for own, imports in import_records.values_of(project, Import.account["filters"], status="done"):
        filters.update({reason: count * imports for reason, count in (own or {}).items()})
    options = import_records.values_of(project, Import.options, status="done")
    return import_records.totals(project, ("rows", "rejected", "notices", "repeated", "posts")) | {
        "filters": filters,
        "excluded": corpus.count_excluded(project)[0],
        "options": options,
    }


def of_items(project: Project, race: list[str | None], region: str | None, every_post: bool) -> Funnel:
    with snapshot():
        outline, _ = outlines.read(project)
        tallies, model = tally_sheet.read(project), predictions.load(project)
        retired = corpus.retired_ids(project, project.last_item_id) - project.id_base
        names = {target.id: target.name for target in corpus.targets(project)}
        base, labels, size = project.id_base, project.labels, len(outline.target)

    def by_item(numbers: np.ndarray, values: np.ndarray) -> np.ndarray:
        column = np.full(size, -1)
        column[numbers[numbers < size]] = values[numbers < size]
        return column

    of_posts = outline.item
    if region is not None:
        of_posts = of_posts[np.isin(outline.region, np.flatnonzero(np.array(outline.regions) == region))]
    posts = np.bincount(of_posts, minlength=size)
    posts[retired] = 0
    gold = label = by_item(tallies.number, tallies.label)
    if model:
        label = np.where(gold < 0, by_item(model.item_ids - base, model.best), gold)
    # The last entry is for no label.
    political = np.array([*(each.political for each in labels), False])[label]
    side = np.array([*(each.polarity for each in labels), 0])[label] * political
    applies = np.array([*(not each.implied for each in labels), False])[label]
    present = posts > 0
    weight = posts if every_post else present
    stages = (
        posts,
        present,
        present & (gold >= 0),
        *(weight * each for each in (applies, political, side > 0, side < 0)),
    )

    places = {name: place for place, name in enumerate(race)}
    place = np.array([places.get(names.get(each), len(race)) for each in outline.target_ids.tolist()])
    sums = np.array([np.bincount(place[outline.target], each, len(race) + 1) for each in stages], int).T
    *own, others = map(Stages._make, sums.tolist())
    return Funnel(dict(zip(race, own, strict=True)), Stages._make(sums[:-1].sum(0).tolist()), others)
