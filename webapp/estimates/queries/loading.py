"""A project's items, labels, sample and predictions, read at one moment as the estimator's population."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, func, select

from labeling.consensus.crowd import Crowd
from labeling.votes import Votes
from training.estimates.population import UNKNOWN, Items, Population, Posts, Sides
from webapp.db.database import db, snapshot
from webapp.db.scanning import scan
from webapp.db.tables.corpus import Target
from webapp.db.tables.labelling import Tally, Vote
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.estimates.queries import outlines
from webapp.gold import crowd_weights
from webapp.gold.counting import VOTE_STANDING
from webapp.models.queries import predictions
from webapp.sampling import stream

# A column of self-reported places has thousands of values. The rarer ones count only toward the whole.
MAX_REGIONS = 200


class Loaded(NamedTuple):
    population: Population
    item_ids: np.ndarray
    rare_regions: int


def load(project: Project, race: Sequence[Target]) -> Loaded:
    """With an empty `race`, the project has no targets and every item counts."""
    with snapshot():
        base, sides = project.id_base, Sides(project.labels)
        outline, was_kept = outlines.read(project)
        design = stream.sample(project)
        counted = ~np.isin(design.item_ids, base + outline.twins)
        design = stream.Sample._make(column[counted] for column in design)
        size = len(design.item_ids)
        # Retired items get the spare row past the end, which is cut off.
        row_of = np.full(max(project.last_item_id - base, 0) + 1, size)
        row_of[design.item_ids - base] = np.arange(size)

        def by_item(ids: np.ndarray, values: np.ndarray, missing: float) -> np.ndarray:
            column = np.full((size + 1, *values.shape[1:]), missing)
            known = ids - base < len(row_of)
            column[row_of[ids[known] - base]] = values[known]
            return column[:size]

        tallies = select(Tally.item_id, func.coalesce(Tally.label, -1), Tally.skips)
        ids, label, skips = scan(tallies.where(Tally.item_id <= project.last_item_id), base)
        gold, skipped = by_item(ids, sides.of(label), UNKNOWN), by_item(ids, skips > 0, False)
        ids, chances = _posteriors(project)
        posterior = by_item(ids, sides.chances(chances), np.nan)
        predicted, guess = np.full((size, 2), np.nan), np.full(size, UNKNOWN)
        if model := predictions.load(project):
            predicted = by_item(model.item_ids, sides.chances(model.probabilities), np.nan)
            guess = by_item(model.item_ids, sides.of(model.best), UNKNOWN)
        members = _members(project)
    if not was_kept:
        outlines.keep(project, outline)

    target = np.zeros(size, dtype=int)
    if race:
        places = {target.id: place for place, target in enumerate(race)}
        in_race = np.array([places.get(each, -1) for each in outline.target_ids.tolist()], int)
        target = by_item(base + np.arange(len(outline.target)), in_race[outline.target], -1)
    # A drawn item that nobody has seen is usually just next in line. That is not so where items wait for
    # annotators of their region, or where all have been handed out.
    skipped |= any(member.region for member in members) | design.census
    # Imported gold that was not sampled is counted as it is: in stratum 0, which is a census.
    stratum, chance = np.where(design.given, 0, design.stratum), design.chance
    items = Items(
        target, stratum, design.in_sample, gold, posterior, skipped, predicted, guess, design.turn, chance
    )

    rows = row_of[outline.item]
    live = rows < size
    region, kept = _commonest(outline.region[live], outline.regions)
    names: list[str | None] = [target.name for target in race] or [None]
    population = Population(items, Posts(rows[live], outline.day[live], region), names, kept, sides.polar)
    return Loaded(population, design.item_ids, len(outline.regions) - len(kept))


def votes_on(project: Project, item_ids: np.ndarray) -> tuple[Votes, Crowd]:
    """The votes that decide these sorted items, and what each annotator's are worth."""
    with snapshot():
        cast = select(Vote.id, Vote.item_id, Vote.member_id, Vote.label).filter_by(project_id=project.id)
        _, item, member, label = scan(cast.where(Vote.label.is_not(None), VOTE_STANDING))
        decided = db.session.scalars(
            select(Tally.item_id).where(_in_project(project), Tally.source != "consensus")
        ).all()
        members = _members(project)
        crowd = crowd_weights.of(project).crowd([row.evidence for row in members])
        n_labels = len(project.label_list)
    annotator = np.searchsorted([row.id for row in members], member)
    votes = Votes(np.searchsorted(item_ids, item), annotator, label, len(item_ids), len(members), n_labels)
    excluded = np.array([row.excluded for row in members], bool)
    return votes.select(np.isin(item, item_ids) & ~np.isin(item, decided) & ~excluded[annotator]), crowd


def _in_project(project: Project) -> ColumnElement[bool]:
    return Tally.item_id.between(project.id_base + 1, project.last_item_id)


def _members(project: Project) -> Sequence[Any]:
    query = select(Member.id, Member.excluded, Member.evidence, Member.region).filter_by(
        project_id=project.id
    )
    return db.session.execute(query.order_by(Member.id)).all()


def _posteriors(project: Project) -> tuple[np.ndarray, np.ndarray]:
    """The unsettled items that have votes, and their chances of each label."""
    query = select(Tally.item_id, Tally.posterior).where(_in_project(project), Tally.label.is_(None))
    rows, n_labels = (
        db.session.execute(query.where(Tally.posterior.is_not(None))).all(),
        len(project.label_list),
    )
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
