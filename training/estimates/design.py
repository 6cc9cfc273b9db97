"""What the sampling design says about each item, whatever the cells and the metric are."""

from dataclasses import dataclass, replace

import numpy as np

from labeling.arrays import places_within
from training.estimates.metrics import divide
from training.estimates.population import UNKNOWN, Items

# The end of a sample is set aside only if that narrows the interval to this share of its width, or less.
WORTH_SETTING_ASIDE = 0.9
# A stratum with fewer draws joins the main one, unless their rates are further apart than this factor.
OWN_SAMPLE, LIKE_RATES = 10, 4


@dataclass(frozen=True)
class Design:
    """Flags by item. Each item has one of the first five; `rest` are those that the sample stands for."""

    answered: np.ndarray  # in the sample, with gold or votes
    only_skipped: np.ndarray  # in the sample, and only ever skipped
    certain: np.ndarray  # settled in a stratum that is a census or has no sample
    unsampled: np.ndarray  # open in a stratum that has no sample
    rest: np.ndarray
    set_aside: np.ndarray  # drawn, but so many around it were skipped that it counts among the rest
    stands_for: np.ndarray  # how many items of the rest this one stands for, if it is sampled
    labelled: np.ndarray  # not flags but numbers: of the items with gold or votes


def read_design(items: Items) -> Design:
    settled = items.gold != UNKNOWN
    voted = ~np.isnan(items.posterior[:, 0])

    # A drawn item that nobody has seen yet is merely the next in a random order, so it is not counted as
    # drawn. One that was skipped is missing for a reason.
    answered = items.sampled & (settled | voted)
    drawn = answered | (items.sampled & items.skipped)
    set_aside = _much_skipped_end(items, drawn, answered)
    answered, drawn = answered & ~set_aside, drawn & ~set_aside
    chance = _chances(items, drawn)
    stratum = _pooled(items.stratum, chance, drawn, settled)

    def per_stratum(values: np.ndarray) -> np.ndarray:
        return np.bincount(stratum, values)[stratum]

    extrapolates = (per_stratum(drawn) > 0) & (per_stratum(~settled) > 0)
    rest = extrapolates & ~drawn & (chance > 0)
    odds = divide(np.maximum(1 - chance, 1e-9), chance, 0.0)
    design = Design(
        answered=answered,
        only_skipped=drawn & ~answered,
        certain=~rest & settled & ~drawn,
        unsampled=~rest & ~drawn & ~settled,
        rest=rest,
        set_aside=set_aside,
        stands_for=odds * divide(per_stratum(rest), per_stratum(odds * drawn), 0.0),
        labelled=np.flatnonzero(settled | voted),
    )
    return design if items.expansion is None else _in_two_phases(design, items.expansion)


def _in_two_phases(design: Design, expansion: np.ndarray) -> Design:
    """Whatever an item stands for in the working part, itself included, has its like outside that part.

    So gold that was not sampled still speaks for the outside: its item came into the part at random.
    """
    speaks = design.certain & (expansion > 1)
    within = design.stands_for * ~design.certain
    return replace(
        design,
        answered=design.answered | speaks,
        certain=design.certain & ~speaks,
        stands_for=within + (1 + within) * (expansion - 1),
    )


def in_step(items: Items, pending: np.ndarray, exempt: np.ndarray) -> Items:
    """For a question with a condition, whose answers lag behind those to the condition.

    An `exempt` item needs no answer, so it is done at once, while those that are `pending` still wait. The
    sample would have too many of the first kind, so it keeps only as large a share of them as of the others.
    """
    pending, exempt = items.sampled & pending & ~items.skipped, items.sampled & exempt
    if items.chance is None or not pending.any():
        return items
    done = (
        items.sampled & ~exempt & ((items.gold != UNKNOWN) | ~np.isnan(items.posterior[:, 0]) | items.skipped)
    )
    share = divide(np.bincount(items.stratum, done), np.bincount(items.stratum, done | pending), 1.0)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(exempt))
    rows = rows[np.argsort(items.turn[rows], kind="stable")]
    stratum, sampled = items.stratum[rows], items.sampled & ~pending
    sampled[rows] = (
        places_within(stratum) + 0.5 < (share * np.bincount(stratum, minlength=len(share)))[stratum]
    )
    earlier = None if items.earlier_chance is None else items.earlier_chance * share[items.stratum]
    return replace(items, sampled=sampled, chance=items.chance * share[items.stratum], earlier_chance=earlier)


def _chances(items: Items, drawn: np.ndarray) -> np.ndarray:
    """Each item's chance of being in the part of the sample that counts."""
    sizes = np.bincount(items.stratum)
    if items.chance is None:
        return divide(np.bincount(items.stratum, drawn), sizes, 0.0)[items.stratum]

    def counted(rows: np.ndarray, otherwise: float) -> np.ndarray:
        """The share of these draws that count, by stratum."""
        n_drawn, n_all = (np.bincount(items.stratum[rows], each, len(sizes)) for each in (drawn[rows], None))
        return divide(n_drawn, n_all, otherwise)[items.stratum]

    rows = np.flatnonzero(items.sampled)
    if items.earlier_chance is None or not (is_later := items.turn[rows] > 1).any():
        return items.chance * counted(rows, 1.0)
    later = (items.chance - items.earlier_chance) * counted(rows[is_later], drawn[rows[is_later]].mean())
    return items.earlier_chance * counted(rows[~is_later], 1.0) + later


def _pooled(stratum: np.ndarray, chance: np.ndarray, drawn: np.ndarray, settled: np.ndarray) -> np.ndarray:
    """A small import that has kept up with the rest needs no sample of its own."""
    n_drawn, sizes = np.bincount(stratum, drawn, 1), np.bincount(stratum, minlength=1)
    is_open, rate = np.bincount(stratum, ~settled, 1) > 0, divide(np.bincount(stratum, chance, 1), sizes, 0.0)
    main = (n_drawn * is_open).argmax()
    alike = (rate * LIKE_RATES > rate[main]) & (rate < LIKE_RATES * rate[main]) & (rate < 1)
    return np.where((alike & (n_drawn < OWN_SAMPLE))[stratum], main, stratum)


def _much_skipped_end(items: Items, drawn: np.ndarray, answered: np.ndarray) -> np.ndarray:
    """The last items drawn in each stratum, where the sample says more without them.

    A sample is random wherever its draw is stopped. Stopping before a run of skips keeps one person who
    skips everything from widening the interval. The items count again as others label them.
    """
    set_aside, sizes = np.zeros_like(drawn), np.bincount(items.stratum)
    in_order = np.flatnonzero(drawn)[np.argsort(items.turn[drawn], kind="stable")]
    for stratum in np.unique(items.stratum[drawn & ~answered]):
        rows = in_order[items.stratum[in_order] == stratum]
        set_aside[rows[worth_keeping(answered[rows], items.turn[rows], int(sizes[stratum])) :]] = True
    return set_aside


def worth_keeping(answered: np.ndarray, turn: np.ndarray, n_items: int) -> int:
    """How many of these draws, in order, to keep. Those that are not answered were skipped."""
    n_drawn, n_answered = np.arange(len(turn)) + 1, np.cumsum(answered)
    # The width for a share near a half, if the draw had stopped at each row: sampling error plus skips.
    width = 2 * np.sqrt(divide(1 - n_drawn / n_items, n_answered, np.inf)) + 1 - n_answered / n_drawn
    width[:-1][np.diff(turn) == 0] = np.inf
    return int(width.argmin()) + 1 if width.min() < WORTH_SETTING_ASIDE * width[-1] else len(turn)
