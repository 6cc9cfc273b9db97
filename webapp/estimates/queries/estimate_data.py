"""A project's items, labels, sample and predictions, read at one moment as the estimator's corpus."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labeling.arrays import distinct
from labeling.consensus.crowd import Crowd
from labeling.votes import Votes
from training.estimates.corpus import UNKNOWN, Corpus, Items, Links, Sides
from webapp.db.database import snapshot
from webapp.db.query import Query
from webapp.db.scanning import Scan
from webapp.db.tables.corpus import Target
from webapp.db.tables.projects import Project
from webapp.estimates.queries import corpus_outline
from webapp.gold import crowd_weights, tallies
from webapp.models.queries import predictions
from webapp.sampling import strata

# A column of self-reported places has thousands of values. The rarer ones count only toward the whole.
MAX_REGIONS = 200

_TALLIES = Scan(
    *("item_id", "coalesce(label, -1)", "skips"),
    "CASE WHEN source = 'imported' AND votes = 0 THEN 1 ELSE 0 END",
    source="tallies WHERE item_id <= :last",
)
_POSTERIORS = Query("""
    SELECT item_id, posterior FROM tallies
    WHERE item_id > :base AND item_id <= :last AND label IS NULL AND posterior IS NOT NULL""")
_ROUTED = Query("SELECT 1 FROM members WHERE project_id = :project AND region IS NOT NULL LIMIT 1")
_VOTES = Scan(
    *("v.id", "v.item_id - :base", "v.member_id", "v.label"),
    source=f"votes v WHERE v.project_id = :project AND v.label IS NOT NULL AND {tallies.STANDING}",
)
_DECIDED = Query("""
    SELECT item_id FROM tallies WHERE item_id > :base AND item_id <= :last AND source <> 'consensus'""")
_MEMBERS = Query("SELECT id, excluded, evidence FROM members WHERE project_id = :project ORDER BY id")


class Loaded(NamedTuple):
    corpus: Corpus
    item_ids: np.ndarray
    rare_regions: int


def load(project: Project, race: Sequence[Target]) -> Loaded:
    """With an empty `race`, the project has no targets and every item counts."""
    names: list[str | None] = [target.name for target in race] or [None]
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

        outline, was_kept = corpus_outline.read(project)
        ids, label, skips, only_imported = _TALLIES(base, last=project.last_item_id)
        gold, skipped = by_item(ids, sides.of(label), UNKNOWN), by_item(ids, skips > 0, False)
        given = by_item(ids, only_imported > 0, False)
        ids, chances = _posteriors(project, bounds)
        posterior = by_item(ids, sides.chances(chances), np.nan)
        predicted, guess = np.full((size, 2), np.nan), np.full(size, UNKNOWN)
        if model := predictions.load(project):
            predicted = by_item(model.item_ids, sides.chances(model.probabilities), np.nan)
            guess = by_item(model.item_ids, sides.of(model.best), UNKNOWN)
        routed = _ROUTED(project=project.id).first() is not None
    if not was_kept:
        corpus_outline.keep(project, outline)

    target = np.zeros(size, dtype=int)
    if race:
        places = {target.id: place for place, target in enumerate(race)}
        in_race = np.array([places.get(each, -1) for each in outline.target_ids.tolist()], int)
        target = by_item(base + np.arange(len(outline.target)), in_race[outline.target], -1)
    stratum = np.searchsorted(distinct(design.stratum), design.stratum) + 1
    # Gold that came with a file owes nothing to the draw, so it is exact: a stratum that is a census.
    given &= np.bincount(stratum, design.declared)[stratum] == 0
    # A drawn item that nobody has seen is usually just next in line. That is not so where items wait for
    # annotators of their region, or where the ranking has opened all that the draw had not reached.
    skipped |= routed | (np.bincount(stratum, ~design.in_sample)[stratum] == 0)
    sampled = design.in_sample & ~given
    items = Items(target, np.where(given, 0, stratum), sampled, gold, posterior, skipped, predicted, guess)

    rows = row_of[outline.item]
    live = rows < size
    region, kept = _commonest(outline.region[live], outline.regions)
    links = Links(rows[live], outline.day[live], region)
    corpus = Corpus(items, links, names, kept, sides.polar)
    return Loaded(corpus, design.item_ids, len(outline.regions) - len(kept))


def votes_on(project: Project, item_ids: np.ndarray) -> tuple[Votes, Crowd]:
    """The votes that decide these sorted items, and what each annotator's are worth."""
    with snapshot():
        _, item, member, label = _VOTES(project=project.id, base=project.id_base)
        item += project.id_base
        decided = _DECIDED.columns(base=project.id_base, last=project.last_item_id)[0]
        members = _MEMBERS(project=project.id).all()
        crowd = crowd_weights.of(project).crowd([row.evidence for row in members])
        n_labels = len(project.label_list)
    annotator = np.searchsorted([row.id for row in members], member)
    votes = Votes(np.searchsorted(item_ids, item), annotator, label, len(item_ids), len(members), n_labels)
    excluded = np.array([row.excluded for row in members], bool)
    return votes.select(np.isin(item, item_ids) & ~np.isin(item, decided) & ~excluded[annotator]), crowd


def _posteriors(project: Project, bounds: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    rows, n_labels = _POSTERIORS(**bounds).all(), len(project.label_list)
    # One that was stored before a label was added is shorter.
    packed = b"".join(bytes(row.posterior).ljust(4 * n_labels, b"\0") for row in rows)
    ids = np.array([row.item_id for row in rows], np.int64)
    return ids, np.frombuffer(packed, np.float32).reshape(-1, n_labels)


def _commonest(region: np.ndarray, names: list[str]) -> tuple[np.ndarray, list[str]]:
    """Renumber the regions with the most posts in alphabetical order."""
    posts = np.bincount(region[region >= 0], minlength=len(names))
    kept = sorted(np.argsort(-posts, kind="stable")[:MAX_REGIONS], key=lambda number: names[number])
    renumbered = np.full(len(names) + 1, -1)
    renumbered[kept] = np.arange(len(kept))
    return renumbered[region], [names[number] for number in kept]
