"""A project's items, labels, sample and predictions, read at one moment as the estimator's corpus."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from labeling.consensus.crowd import Crowd
from labeling.votes import Votes
from training.estimates.corpus import UNKNOWN, Corpus, Items, Links, Sides
from training.estimates.periods import local_days
from webapp.store import crowd_weights, predictions, strata, tallies
from webapp.store.database import snapshot
from webapp.store.query import Query
from webapp.store.tables.corpus import Target
from webapp.store.tables.projects import Project

# A column of self-reported places has thousands of values. The rarer ones count only toward the whole.
MAX_REGIONS = 200

_TARGETS = Query("SELECT id, target_id FROM items WHERE id > :base AND id <= :last AND target_id IS NOT NULL")
_TALLIES = Query("""
    SELECT item_id, coalesce(label, -1), votes, skips, CASE source WHEN 'imported' THEN 1 ELSE 0 END
    FROM tallies WHERE item_id > :base AND item_id <= :last""")
_POSTERIORS = Query("""
    SELECT item_id, posterior FROM tallies
    WHERE item_id > :base AND item_id <= :last AND label IS NULL AND posterior IS NOT NULL""")
_LINKS = Query("""
    SELECT l.item_id, p.time, p.region FROM post_items l JOIN posts p ON p.id = l.post_id
    WHERE l.post_id > :base AND l.post_id <= :last_post AND l.item_id <= :last""")
_ROUTED = Query("SELECT 1 FROM members WHERE project_id = :project AND region IS NOT NULL LIMIT 1")
_VOTES = Query(f"""
    SELECT v.item_id, v.member_id, v.label FROM votes v
    JOIN members m ON m.id = v.member_id JOIN tallies t ON t.item_id = v.item_id
    WHERE v.project_id = :project AND v.label IS NOT NULL AND NOT m.excluded AND {tallies.STANDING}
      AND coalesce(t.source, 'consensus') = 'consensus'""")
_MEMBERS = Query("SELECT id, evidence FROM members WHERE project_id = :project ORDER BY id")


class Loaded(NamedTuple):
    corpus: Corpus
    item_ids: np.ndarray
    rare_regions: int


def load(project: Project, race: Sequence[Target]) -> Loaded:
    """With an empty `race`, the project has no targets and every item counts."""
    names: list[str | None] = [target.name for target in race] or [None]
    places = {target.id: place for place, target in enumerate(race)}
    with snapshot():
        base, sides = project.id_base, Sides(project.labels)
        bounds = {"base": base, "last": project.last_item_id}
        design = strata.design(project)
        size = len(design.item_ids)
        # Retired items get the spare row past the end, which is cut off.
        row_of = np.full(max(project.last_item_id - base, 0) + 1, size)
        row_of[design.item_ids - base] = np.arange(size)

        def by_item(ids: np.ndarray, values: np.ndarray, missing: float) -> np.ndarray:
            column = np.full((size + 1, *values.shape[1:]), missing)
            known = ids - base < len(row_of)
            column[row_of[ids[known] - base]] = values[known]
            return column[:size]

        target = np.zeros(size, dtype=int)
        if race:
            ids, target_ids = _TARGETS.columns(**bounds)
            distinct, which = np.unique(target_ids, return_inverse=True)
            target = by_item(ids, np.array([places.get(each, -1) for each in distinct], int)[which], -1)
        ids, label, votes, skips, imported = _TALLIES.columns(**bounds)
        gold, skipped = by_item(ids, sides.of(label), UNKNOWN), by_item(ids, skips > 0, False)
        given = by_item(ids, (imported > 0) & (votes == 0), False)
        ids, chances = _posteriors(project, bounds)
        posterior = by_item(ids, sides.chances(chances), np.nan)
        predicted, guess = np.full((size, 2), np.nan), np.full(size, UNKNOWN)
        if model := predictions.load(project):
            predicted = by_item(model.item_ids, sides.chances(model.probabilities), np.nan)
            guess = by_item(model.item_ids, sides.of(model.best), UNKNOWN)
        linked, times, region, regions = _links(project, bounds)
        routed = _ROUTED(project=project.id).first() is not None
        zone = project.time_zone

    stratum = np.unique(design.stratum, return_inverse=True)[1] + 1
    # Gold that came with a file owes nothing to the draw, so it is exact: a stratum that is a census.
    given &= np.bincount(stratum, design.declared)[stratum] == 0
    # A drawn item that nobody has seen is usually just next in line. That is not so where items wait for
    # annotators of their region, or where the ranking has opened all that the draw had not reached.
    skipped |= routed | (np.bincount(stratum, ~design.in_sample)[stratum] == 0)
    sampled = design.in_sample & ~given
    items = Items(target, np.where(given, 0, stratum), sampled, gold, posterior, skipped, predicted, guess)

    rows = row_of[linked - base]
    live = rows < size
    region, kept = _commonest(region[live], regions)
    links = Links(rows[live], local_days(times[live], zone), region)
    return Loaded(Corpus(items, links, names, kept, sides.polar), design.item_ids, len(regions) - len(kept))


def votes_on(project: Project, item_ids: np.ndarray) -> tuple[Votes, Crowd]:
    """The votes that decide these sorted items, and what each annotator's are worth."""
    with snapshot():
        item, member, label = _VOTES.columns(project=project.id)
        members = _MEMBERS(project=project.id).all()
        crowd = crowd_weights.of(project).crowd([row.evidence for row in members])
        n_labels = len(project.label_list)
    annotator = np.searchsorted([row.id for row in members], member)
    votes = Votes(np.searchsorted(item_ids, item), annotator, label, len(item_ids), len(members), n_labels)
    return votes.select(np.isin(item, item_ids)), crowd


def _posteriors(project: Project, bounds: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    rows, n_labels = _POSTERIORS(**bounds).all(), len(project.label_list)
    # One that was stored before a label was added is shorter.
    packed = b"".join(bytes(row.posterior).ljust(4 * n_labels, b"\0") for row in rows)
    ids = np.array([row.item_id for row in rows], np.int64)
    return ids, np.frombuffer(packed, np.float32).reshape(-1, n_labels)


def _links(project: Project, bounds: dict[str, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
    numbers: dict[str | None, int] = defaultdict(count().__next__, {None: -1, "": -1})
    with _LINKS(**bounds, last_post=project.last_post_id) as result:
        rows = ((item, time, numbers[region]) for item, time, region in result.cursor)
        links = np.fromiter(rows, [("item", np.int64), ("time", float), ("region", np.int64)])
    return links["item"], links["time"], links["region"], [name for name in numbers if name]


def _commonest(region: np.ndarray, names: list[str]) -> tuple[np.ndarray, list[str]]:
    """Renumber the regions with the most posts in alphabetical order."""
    posts = np.bincount(region[region >= 0], minlength=len(names))
    kept = sorted(np.argsort(-posts, kind="stable")[:MAX_REGIONS], key=lambda number: names[number])
    renumbered = np.full(len(names) + 1, -1)
    renumbered[kept] = np.arange(len(kept))
    return renumbered[region], [names[number] for number in kept]
