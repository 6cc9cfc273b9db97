"""All agreement figures of a set of votes, and what they mean in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labeling.agreement.alpha import Figure, alpha, coincidences, pairable
from labeling.agreement.kappa import Pair, beyond_chance, cohen_kappas, fleiss_kappa, raw_agreement
from labeling.arrays import Floats
from labeling.labels import Label
from labeling.votes import Votes

# Krippendorff's customary bounds for reliable data and for tentative conclusions.
RELIABLE, TENTATIVE, WEAK = 0.8, 0.667, 0.4
FEW_ITEMS = 30


class LabelAgreement(NamedTuple):
    votes: int
    raw: float | None  # when one annotator chose the label, how often another did
    alpha: float | None  # this label against all the others


@dataclass(frozen=True, eq=False)
class Agreement:
    items: int  # with two votes or more
    alpha: Figure
    ordinal_alpha: Figure
    fleiss_kappa: Figure
    raw: float | None
    labels: list[LabelAgreement]
    coincidences: Floats
    pairs: list[Pair]

    @property
    def grade(self) -> str:
        if self.alpha.value is None or self.items < FEW_ITEMS:
            return "unknown"
        bounds = {"reliable": RELIABLE, "tentative": TENTATIVE, "moderate": WEAK}
        return next((name for name, bound in bounds.items() if self.alpha.value >= bound), "weak")

    @property
    def meaning(self) -> str:
        return self.alpha.undefined or _MEANINGS[self.grade]


_MEANINGS = {
    "unknown": f"Too early to say: fewer than {FEW_ITEMS} items have two votes.",
    "reliable": "Annotators agree well. Even a single vote is reliable.",
    "tentative": "Annotators mostly agree. Gold that rests on two or more votes is sound.",
    "moderate": "Annotators often differ, as is usual for sentiment. Rely on gold from several votes, "
    "and add examples to the guidelines for the labels that get confused.",
    "weak": "Annotators agree too little to rely on. Clarify the guidelines before you collect more votes.",
}


def measure_agreement(votes: Votes, scale: Sequence[int] = ()) -> Agreement:
    """`scale` lists the ordered labels from one end to the other; ordinal alpha ignores the rest."""
    counts = votes.counts()
    matrix = coincidences(counts)
    totals = matrix.sum(axis=1)
    n = totals.sum()
    labels = []
    for total, same in zip(totals, np.diag(matrix), strict=True):
        raw = float(same / total) if total else None
        corrected = np.nan if raw is None else float(beyond_chance(raw, (total - 1) / (n - 1)))
        labels.append(LabelAgreement(round(total), raw, None if np.isnan(corrected) else corrected))
    unordered = Figure(None, undefined="These labels have no order.")
    return Agreement(
        items=len(pairable(counts)),
        alpha=alpha(counts),
        ordinal_alpha=alpha(counts[:, list(scale)], "ordinal") if len(scale) > 2 else unordered,
        fleiss_kappa=fleiss_kappa(counts),
        raw=raw_agreement(counts),
        labels=labels,
        coincidences=matrix,
        pairs=cohen_kappas(votes),
    )


def scale_of(labels: Sequence[Label]) -> list[int]:
    """The labels that lie on a scale, in order: numbers, or positive through neutral to negative."""
    try:
        return sorted(range(len(labels)), key=lambda index: float(labels[index].name))
    except ValueError:
        on_scale = [
            index
            for index, label in enumerate(labels)
            if label.polarity or label.name.casefold() in ("neutral", "neu")
        ]
        return sorted(on_scale, key=lambda index: -labels[index].polarity)
