"""The one stream of new items: each item's rate, and the order that follows. See `labeling.clocks`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from labeling import clocks
from labeling.arrays import Floats, distinct
from webapp.corpus import corpus
from webapp.db.batching import Ids
from webapp.db.database import db, is_writing, snapshot
from webapp.db.tables.projects import Project
from webapp.gold import tallies
from webapp.projects import stamps
from webapp.sampling import draws, fronts, lineups, strata, weights
from webapp.sampling.lineups import clocks_in

# Steering makes an item this many times as likely.
BOOST = 4.0
_QUICK_ITEMS = 200_000
# These are rewritten in one transaction, which clicks wait for.
_MOST_PARTS_ALONE = 32


class Scores(NamedTuple):
    item_ids: Ids
    by_purpose: dict[str, Floats]


def is_steered(project: Project) -> bool:
    lineup = lineups.live(project)
    return bool(lineup and lineup.steered)


def lacks_scores(project: Project) -> bool:
    lineup = lineups.live(project)
    return bool(lineup and not lineup.scored)


def follow_choices(project: Project) -> None:
    """After a changed choice and a `projects.touch`. A large project is left to its next settling.

    A change that is part of a longer transaction is followed by whoever commits that.
    """
    if not is_writing() and project.last_item_id - project.id_base <= _QUICK_ITEMS:
        refresh(project)


def refresh(project: Project) -> None:
    """Line the items up again if the corpus, a choice or what waits has changed."""
    if not project.codebook.is_plain:
        _hand_out_declared(project)
    with snapshot():
        lineup = lineups.live(project)
        is_current = lineup is not None and lineup.basis == basis_of(project) and _is_whole(project, lineup)
    if not is_current:
        line_up(project)


def _is_whole(project: Project, lineup: Any) -> bool:
    """It must hold all that waits, up to its horizon, and not be mostly items that clicks would pass."""
    left, item_ids = lineups.items(project, lineup, lineup.position, lineup.size), strata.read(project)[0]
    waiting = item_ids[draws.progress_of_all(project, item_ids).waiting]
    if lineup.base_id and (front := fronts.of(lineup)):
        if front.runs_low(lineup.position):
            return False
        own = draws.records_of(project, lineup, waiting)[waiting - project.id_base]
        arrivals = clocks_in(own).arrivals(clocks.keys(waiting, project.salt))
        waiting = waiting[(arrivals < front.horizon) | (own["rate"] == 0)]
    return bool(np.isin(waiting, left, kind="table").all()) and len(left) <= 4 * len(waiting)


def _hand_out_declared(project: Project) -> None:
    """An imported sample is in the sample for every question, also those that its file did not answer."""
    with snapshot():
        item_ids, _, declared = strata.read(project)
        waiting = item_ids[declared][draws.progress_of_all(project, item_ids[declared]).waiting]
    tallies.rejudge_all(project, np.random.default_rng(0).permutation(waiting), opening=True)


def line_up(project: Project, scores: Scores | None = None, steered: Ids | None = None) -> None:
    """Set the rates anew. The model's scores and the steered items stay as they are, unless given."""
    while not _try_lining_up(project, scores, steered):
        pass


def take_in(project: Project, item_ids: Ids, since: str | None = None, scores: Scores | None = None) -> None:
    """Set the rates of these sorted items alone, at a cost that does not grow with the project.

    Among themselves they follow their scores, and together they get an even share of the draws. If they
    are all that has changed since `basis_of` gave `since`, the lineup is up to date again.
    """
    while not _try_taking_in(project, item_ids, since, scores):
        pass


def _try_lining_up(project: Project, scores: Scores | None, steered: Ids | None) -> bool:
    base = project.id_base
    with snapshot():
        basis, old = basis_of(project), lineups.live(project)
        item_ids, stratum, declared = strata.read(project)
        progress = draws.progress_of_all(project, item_ids)
        before = draws.records_of(project, old, item_ids, scores.item_ids if scores else None, steered)
        records, numbers = before.copy(), item_ids - base
        _note(records, np.arange(len(records)) + base, scores)
        if steered is not None:
            records["steered"] = False
            records["steered"][steered - base] = True
        records["rate"] = 0
        records["rate"][numbers] = _rates(project, item_ids, records[numbers], alone=False)
    records["head_start"][numbers] = clocks.head_start(draws.share_by_stratum(stratum, declared))
    waiting, keys = progress.waiting, clocks.keys(item_ids, project.salt)
    arrivals = clocks_in(records[numbers[waiting]]).arrivals(keys[waiting])
    order = np.argsort(arrivals)
    facts = {
        "steered": bool(records["steered"][numbers].any()),
        "scored": bool(scores or (old and old.scored)),
    }
    staged = lineups.stage(project, item_ids[waiting][order], facts | {"basis": basis})
    # Clicks have gone on meanwhile, so the clocks are read last. What is handed out from now until the
    # swap joins the sample when its new clock passes its key.
    with snapshot():
        if old and (now := lineups.live(project)).id == old.id:
            records["start"] = clocks_in(before).at(draws.level_of(project, now, before))
    clock = records["start"][numbers]
    for state in ("answered", "settled"):
        records[state][numbers] = draws.where_it_ends(state, before[numbers], keys, clock, declared, progress)
    front = fronts.made_of(arrivals[order], np.inf, len(records))
    return lineups.put_in_place(project, staged, records, front, old, None)


def _try_taking_in(project: Project, item_ids: Ids, since: str | None, scores: Scores | None) -> bool:
    numbers = item_ids - project.id_base
    with snapshot():
        old = lineups.live(project)
        basis = basis_of(project) if since else old and old.basis
        if room := old and old.basis in (since, basis) and _room_for(old, numbers):
            earlier, parts, size = room
            left = lineups.items(project, old, old.position, len(earlier.arrivals))
            held = (parts[:, None] * fronts.PART + np.arange(fronts.PART)).ravel()
            before = lineups.padded(lineups.records(old, parts, earlier), int((held < size).sum()))
            records, live = before.copy(), np.setdiff1d(item_ids, corpus.retired_among(item_ids), True)
            places = np.searchsorted(held, live - project.id_base)
            _note(records, held + project.id_base, scores)
            records["rate"][np.searchsorted(held, numbers)] = 0
            records["rate"][places] = _rates(project, live, records[places], alone=True)
            own, keys = records[places], clocks.keys(live, project.salt)
    if not room:
        return _try_lining_up(project, scores, None)
    undrawn, stays = keys > own["start"], ~np.isin(left, item_ids)
    ids = np.append(left[stays], live[undrawn])
    arrivals = np.append(earlier.arrivals[old.position :][stays], clocks_in(own).arrivals(keys)[undrawn])
    order = np.argsort(arrivals, kind="stable")
    front = fronts.made_of(arrivals[order], earlier.horizon, size)
    facts = {"basis": basis, "steered": old.steered, "scored": old.scored}
    staged = lineups.stage(project, ids[order[: len(front.arrivals)]], facts, old.base_id or old.id)
    # Should another lineup have come meanwhile, this one is not put in place.
    if (now := lineups.live(project)).id == old.id:
        is_within = now.position <= len(earlier.arrivals)
        level = earlier.level(now.position) if is_within else _level_now(project)
        records["start"] = clocks_in(before).at(level)
        front.reached[: len(earlier.reached)] = np.maximum(earlier.reached, level)
        front.reached[parts] = 0
    return lineups.put_in_place(project, staged, records, front, old, parts)


def _level_now(project: Project) -> float:
    with snapshot():
        return draws.level_of(project, lineups.live(project))


def _room_for(lineup: Any, numbers: Ids) -> tuple[fronts.Front, Ids, int] | None:
    """Its front, the parts of its records that change, and how many records it will have.

    None where lining all items up is due, or is as quick.
    """
    front = fronts.of(lineup)
    if front is None or front.runs_low(lineup.position) or lineup.size < len(front.arrivals):
        return None
    size = max(front.n_records, int(numbers.max(initial=0)) + 1)
    # Those from the last stored record on are among them, so that no gap is left.
    parts = distinct(np.append(numbers, np.arange(front.n_records - 1, size)) // fronts.PART)
    return (front, parts, size) if size > fronts.SIZE and len(parts) <= _MOST_PARTS_ALONE else None


def _note(records: NDArray[np.void], item_ids: Ids, scores: Scores | None) -> None:
    if scores:
        for name, values in scores.by_purpose.items():
            records[name][np.searchsorted(item_ids, scores.item_ids)] = values


def _rates(project: Project, item_ids: Ids, own: NDArray[np.void], alone: bool) -> Floats:
    purpose, floor = _tilt(project)
    weight = weights.of(project, item_ids, alone)[1] if purpose == "estimate" else 1.0
    # An item that the model has not seen is an average one.
    score, known = own[purpose].copy(), ~np.isnan(own[purpose])
    score[~known] = score[known].mean() if score[known].any() else 1
    return clocks.rates(score * weight, floor) * np.where(own["steered"], BOOST, 1)


def _tilt(project: Project) -> Any:
    return db.session.execute(select(Project.purpose, Project.sample_share).filter_by(id=project.id)).one()


def basis_of(project: Project) -> str:
    """The corpus and the choices that the rates follow."""
    return f"{stamps.of(project, 'corpus')} {_tilt(project)} {weights.choices(project)}"
