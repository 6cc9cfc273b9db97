"""A project's items, labels, sample and predictions, read at one moment as the estimator's population."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import select

from labeling.consensus.crowd import Crowd
from labeling.labels import Label
from labeling.questions import NO, YES
from labeling.votes import Votes
from training.estimates.design import in_step
from training.estimates.population import UNKNOWN, Items, Population, Posts
from webapp.attaching.stored_sums import MAX_REGIONS
from webapp.db.database import db, snapshot
from webapp.db.scanning import scan
from webapp.db.tables.corpus import Target
from webapp.db.tables.labelling import Vote
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.estimates.queries import outlines
from webapp.gold import crowd_weights, tally_sheet
from webapp.gold.counting import VOTE_STANDING
from webapp.gold.deriving import CONSENSUS
from webapp.models.queries import predictions
from webapp.projects import questions
from webapp.sampling import samples


class Loaded(NamedTuple):
    population: Population
    item_ids: np.ndarray
    rare_regions: int
    post_numbers: np.ndarray  # for each row of the posts: the post's id less the project's base


def labels_of(project: Project) -> dict[int, Label]:
    """The labels that have shares, by their stored places. "Does not apply" is not one of them."""
    if choice := project.variable.choice:
        return {YES: Label(choice.name, choice.title), NO: Label(f"not {choice.name}", f"Not {choice.title}")}
    return project.variable.givable


def load(project: Project, race: Sequence[Target]) -> Loaded:
    """With an empty `race`, the project has no targets and every item counts."""
    with snapshot():
        base, labels, n_stored = project.id_base, labels_of(project), len(project.labels)
        outline, was_kept = outlines.read(project)
        tallies = tally_sheet.read(project)
        design, model = samples.read(project, tallies), predictions.load(project)
        conditions = [tally_sheet.read(parent) for parent in _parents(project)]
        has_region = select(Member.id).where(Member.project_id == project.id, Member.region != "")
        regional = db.session.scalar(has_region.limit(1)) is not None
        n_numbers = max(project.last_item_id - base, 0) + 1
    if not was_kept:
        outlines.keep(project, outline)

    if len(outline.twins):
        counted = ~np.isin(design.item_ids, base + outline.twins)
        design = samples.Sample._make(column[counted] for column in design)
    size = len(design.item_ids)
    # Retired items get the spare row past the end, which is cut off. So do those that were taken back.
    row_of = np.full(n_numbers + 1, size)
    row_of[design.item_ids - base] = np.arange(size)

    def by_item(numbers: np.ndarray, values: np.ndarray, missing: float) -> np.ndarray:
        """Laid out a column at a time, as the estimator reads it."""
        table = np.full((*values.shape[1:], size + 1), missing, values.dtype)
        rows = row_of.take(numbers, mode="clip")
        for column in np.ndindex(values.shape[1:]):
            table[column][rows] = values[:, *column]
        return np.asfortranarray(table[..., :size].T)

    # From a stored label to its place in `labels`. The last entry is for no label.
    place_of = np.array([len(labels)] * n_stored + [UNKNOWN], np.int8)
    place_of[list(labels)] = range(len(labels))
    columns: Any = slice(None) if list(labels) == list(range(n_stored)) else list(labels)
    gold = by_item(tallies.number, place_of[tallies.label], UNKNOWN)
    skipped = by_item(tallies.number, tallies.skips > 0, False)
    posterior = by_item(tallies.undecided, tallies.posterior[:, columns].astype(np.float32), np.nan)
    predicted, guess = np.broadcast_to(np.nan, posterior.shape), np.full(size, UNKNOWN)
    if model:
        predicted = by_item(model.item_ids - base, model.probabilities[:, columns], np.nan)
        guess = by_item(model.item_ids - base, place_of[model.best], UNKNOWN)
    target = np.zeros(size, dtype=int)
    if race:
        places = {target.id: place for place, target in enumerate(race)}
        in_race = np.array([places.get(each, -1) for each in outline.target_ids.tolist()], int)
        target = in_race[outline.target[design.item_ids - base]]
    # A drawn item that nobody has seen is usually just next in line. That is not so where items wait for
    # annotators of their region, or where all have been handed out.
    skipped |= regional | design.census
    # Imported gold that was not sampled is counted as it is: in stratum 0, which is a census.
    stratum = np.where(design.given, 0, design.stratum)
    draw = design.turn, design.chance, design.earlier_chance
    items = Items(target, stratum, design.in_sample, gold, posterior, skipped, predicted, guess, *draw)
    if conditions:
        likeliest = by_item(tallies.number, place_of[tallies.best], UNKNOWN)
        reached = np.any([by_item(each.number, each.best >= 0, False) for each in conditions], axis=0)
        items = in_step(items, reached & (likeliest == UNKNOWN), likeliest == len(labels))

    rows = row_of[outline.item]
    live = rows < size
    region, kept = _commonest(outline.region[live], outline.regions)
    names: list[str | None] = [target.name for target in race] or [None]
    posts, partial = Posts(rows[live], outline.hour[live], region), len(labels) < n_stored
    population = Population(items, posts, names, kept, list(labels.values()), partial=partial)
    return Loaded(population, design.item_ids, len(outline.regions) - len(kept), outline.post[live])


def _parents(project: Project) -> list[Project]:
    """For the questions that this one's condition names."""
    parents = project.codebook.parents(project.variable.question)
    return [questions.about(project, parent.numbers[0]) for parent, _ in parents]


def votes_on(project: Project, item_ids: np.ndarray) -> tuple[Votes, Crowd]:
    """The votes that decide these sorted items, and what each annotator's are worth."""
    with snapshot():
        cast = select(Vote.id, Vote.item_id, Vote.member_id, Vote.label).filter_by(
            project_id=project.id, variable=project.variable.number
        )
        _, item, member, label = scan(cast.where(Vote.label.is_not(None), VOTE_STANDING))
        tallies = tally_sheet.read(project)
        decided = tallies.number[tallies.source != CONSENSUS].astype(np.int64) + project.id_base
        own = select(Member.id, Member.excluded, Member.evidence).filter_by(project_id=project.id)
        members = db.session.execute(own.order_by(Member.id)).all()
        weights = crowd_weights.of(project)
        crowd = weights.crowd([weights.part_of(row.evidence) for row in members])
        n_labels = len(project.labels)
    annotator = np.searchsorted([row.id for row in members], member)
    votes = Votes(np.searchsorted(item_ids, item), annotator, label, len(item_ids), len(members), n_labels)
    excluded = np.array([row.excluded for row in members], bool)
    return votes.select(np.isin(item, item_ids) & ~np.isin(item, decided) & ~excluded[annotator]), crowd


def _commonest(region: np.ndarray, names: list[str]) -> tuple[np.ndarray, list[str]]:
    """Renumber the regions with the most posts in alphabetical order."""
    posts = np.bincount(region[region >= 0], minlength=len(names))
    kept = sorted(np.argsort(-posts, kind="stable")[:MAX_REGIONS], key=lambda number: names[number])
    renumbered = np.full(len(names) + 1, -1)
    renumbered[kept] = np.arange(len(kept))
    return renumbered[region], [names[number] for number in kept]
