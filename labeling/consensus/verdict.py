"""When an item is settled, when it wants another vote, and when it goes to the coordinator."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labeling.arrays import Flags, Floats, Ints
from labeling.errors import InputError

METHODS = ("weighted", "majority", "two-agree")
MAX_VOTES = 100
# More than an unknown annotator's vote is worth. Were that enough, votes would never overlap, and
# nobody's reliability would ever be learned.
LONE_VOTE_THRESHOLD = 0.8


@dataclass(frozen=True)
class Rule:
    """A project's consensus settings. `threshold` is the confidence at which `weighted` stops asking."""

    method: str = "weighted"
    min_votes: int = 2
    max_votes: int = 5
    threshold: float = 0.7

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"The consensus method is one of {', '.join(METHODS)}.")
        if not 1 <= self.min_votes <= self.max_votes <= MAX_VOTES:
            raise InputError(
                f"Votes per item run from 1 to {MAX_VOTES}, the smaller number first, as in 2-5."
            )
        if self.method == "two-agree" and self.max_votes < 2:
            raise InputError('"At least two agree" needs at least two votes per item.')
        if not 0.5 <= self.threshold < 1:
            raise InputError("The confidence threshold is at least 0.5 and below 1.")


class Verdicts(NamedTuple):
    """An entry per item. Labels are -1 where there is none."""

    label: Ints  # the gold, once settled
    best: Ints  # the likeliest label that got a vote
    majority: Ints  # the label with most votes, unless tied
    confidence: Floats  # the probability of `best`
    wanted: Ints  # the votes that the item should have in all
    contested: Flags  # out of votes and still in doubt


def judge(counts: Ints, posterior: Floats, rule: Rule) -> Verdicts:
    """Apply the rule to each item. Tied votes never settle an item, whatever their weights."""
    total = counts.sum(axis=1)
    most = counts.max(axis=1)
    leaders = counts == most[:, None]
    clear = leaders.sum(axis=1) == 1
    voted = total > 0
    majority = np.where(clear & voted, counts.argmax(axis=1), -1)

    candidates = counts > 0 if rule.method == "weighted" else leaders
    best = np.where(candidates, posterior, -1).argmax(axis=1)
    confidence = np.where(voted, posterior[np.arange(len(best)), best], 0.0)
    spent = total >= rule.max_votes

    needed = max(rule.min_votes, 2) if rule.method == "two-agree" else rule.min_votes
    settled = clear & (total >= needed)
    if rule.method == "weighted":
        # Unanimous votes leave a coordinator nothing to decide. And whoever fixes the number of
        # votes expects two against one to be gold, unless the weights point the other way.
        plain = best == majority if rule.min_votes == rule.max_votes else spent & (most == total)
        enough = np.where(total == 1, max(rule.threshold, LONE_VOTE_THRESHOLD), rule.threshold)
        settled &= (confidence >= enough) | plain

    wanted = np.where(settled | spent, total, np.maximum(total + 1, needed))
    return Verdicts(
        np.where(settled, best, -1), np.where(voted, best, -1), majority, confidence, wanted, spent & ~settled
    )
