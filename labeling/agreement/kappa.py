"""Fleiss' and Cohen's kappa, for votes that overlap only in part."""

from typing import NamedTuple

import numpy as np

from labeling.agreement.alpha import NO_OVERLAP, ONE_LABEL, Figure, pairable
from labeling.arrays import Floats, Ints
from labeling.votes import Votes

BUSIEST = 50
CHUNK = 20_000


class Pair(NamedTuple):
    first: int
    second: int
    items: int
    raw: float
    kappa: float | None  # None if both gave one and the same label throughout


def beyond_chance(observed: Floats | float, chance: Floats | float) -> Floats:
    """The share of the room above chance that was reached. NaN where there is no room."""
    return (observed - chance) / np.where(chance < 1 - 1e-12, 1 - chance, np.nan)


def raw_agreement(counts: Ints) -> float | None:
    """The chance that two votes on one item match, with every item weighing the same."""
    table = pairable(counts)
    total = table.sum(axis=1)
    return float(np.mean((table * (table - 1)).sum(axis=1) / (total * (total - 1)))) if len(table) else None


def fleiss_kappa(counts: Ints) -> Figure:
    """Fleiss' kappa, which becomes the textbook's when every item has equally many votes."""
    raw, table = raw_agreement(counts), pairable(counts)
    if raw is None:
        return NO_OVERLAP
    share = (table / table.sum(axis=1, keepdims=True)).mean(axis=0)
    kappa = float(beyond_chance(raw, share @ share))
    return ONE_LABEL if np.isnan(kappa) else Figure(kappa)


def cohen_kappas(votes: Votes) -> list[Pair]:
    """Each pair among the busiest annotators, on the items that both labelled. Largest overlap first."""
    votes = votes.select(np.bincount(votes.item)[votes.item] >= 2)
    load = np.bincount(votes.annotator, minlength=votes.n_annotators)
    who = np.sort(np.argsort(-load, kind="stable")[:BUSIEST])
    votes = votes.select(np.isin(votes.annotator, who))
    sheet = np.full((votes.n_items, len(who)), -1, np.int8 if votes.n_labels < 128 else np.int32)
    sheet[votes.item, np.searchsorted(who, votes.annotator)] = votes.label
    sheet = sheet[np.bincount(votes.item, minlength=votes.n_items) >= 2]

    same = np.zeros((len(who), len(who)))
    gave = np.zeros((votes.n_labels, len(who), len(who)))  # [label, by whom, on items shared with whom]
    for start in range(0, len(sheet), CHUNK):
        rows = sheet[start : start + CHUNK]
        present = (rows >= 0).astype(np.float32)
        for label in range(votes.n_labels):
            chose = (rows == label).astype(np.float32)
            same += chose.T @ chose
            gave[label] += chose.T @ present
    shared = gave.sum(axis=0)
    first, second = np.nonzero(np.triu(shared, 1))
    items = shared[first, second]
    raw = same[first, second] / items
    kappa = beyond_chance(raw, (gave[:, first, second] * gave[:, second, first]).sum(axis=0) / items**2)
    pairs = [
        Pair(int(a), int(b), int(n), float(r), None if np.isnan(k) else float(k))
        for a, b, n, r, k in zip(who[first], who[second], items, raw, kappa, strict=True)
    ]
    return sorted(pairs, key=lambda pair: -pair.items)
