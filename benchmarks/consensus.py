"""Accuracy, calibration, adaptive votes and discarding, on real crowds, with the server's defaults."""

from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.crowds import CrowdSet, load_crowds, print_table
from benchmarks.simulated_crowd import simulate_spam, simulate_votes
from labeling.arrays import Flags
from labeling.consensus.fit import fit_crowd
from labeling.consensus.verdict import Rule, Verdicts, judge
from labeling.quality.review import review_annotators
from labeling.votes import Votes

SEEDS = range(5)
REVIEWS = 25


def settle(votes: Votes, rule: Rule, excluded: Flags | None = None) -> tuple[Verdicts, Flags]:
    """What the server's background job does."""
    review = review_annotators(votes, excluded=excluded)
    counted = votes.select(~review.excluded[votes.annotator])
    return judge(counted.counts(), review.crowd.posterior(counted), rule), review.excluded


def accuracy(crowd: CrowdSet) -> list[float]:
    votes = crowd.votes
    weighted = judge(votes.counts(), fit_crowd(votes).posterior(votes), Rule())
    verdicts, _ = settle(votes, Rule(threshold=0.9))
    sure = (verdicts.label >= 0) & (verdicts.confidence >= 0.9) & (crowd.truth >= 0)
    return [
        crowd.majority_accuracy(votes),
        crowd.accuracy(weighted.best),
        crowd.accuracy(verdicts.best),
        100 * sure.sum() / (crowd.truth >= 0).sum(),
        100 * np.mean((verdicts.label == crowd.truth)[sure]),
    ]


def replay(crowd: CrowdSet, rule: Rule, seed: int) -> list[float]:
    """Items arrive in batches and draw their real votes in random order. Every vote drawn is paid for,
    a discarded annotator's too, and a contested item is scored on its likeliest label."""
    rng = np.random.default_rng(seed)
    pool = crowd.votes.select(rng.permutation(len(crowd.votes)))
    batch = rng.permutation(pool.n_items) % REVIEWS
    drawn, excluded = np.zeros(len(pool), bool), np.zeros(pool.n_annotators, bool)
    wanted = np.full(pool.n_items, rule.min_votes)
    for step in range(10 * REVIEWS):
        allowed = ~excluded[pool.annotator]
        missing = (wanted - pool.select(drawn & allowed).counts().sum(axis=1)) * (batch <= step)
        left = np.flatnonzero(allowed & ~drawn)
        new = left[pool.select(left).turns() < missing[pool.item[left]]]
        if not len(new) and step >= REVIEWS:
            break
        drawn[new] = True
        verdicts, excluded = settle(pool.select(drawn), rule, excluded)
        wanted = verdicts.wanted
    sure = (verdicts.label >= 0) & (verdicts.confidence >= 0.9) & (crowd.truth >= 0)
    return [
        crowd.majority_accuracy(pool.select(pool.turns() < 5)),
        crowd.accuracy(verdicts.best),
        drawn.sum() / pool.n_items,
        100 * verdicts.contested.mean(),
        100 * np.mean((verdicts.label == crowd.truth)[sure]),
    ]


def discarding(crowd: CrowdSet, each: int, seed: int) -> list[int]:
    """Add a clicker for every five annotators: half random, half one-key, with `each` votes."""
    rng, votes = np.random.default_rng(seed), crowd.votes
    n = 2 * max(votes.n_annotators // 10, 1)
    item = [rng.choice(votes.n_items, each, replace=False) for _ in range(n)]
    label = rng.integers(votes.n_labels, size=(n, each))
    label[n // 2 :] = label[n // 2 :, :1]
    mixed = replace(
        votes,
        item=np.concatenate([votes.item, *item]),
        annotator=np.concatenate([votes.annotator, votes.n_annotators + np.arange(n).repeat(each)]),
        label=np.concatenate([votes.label, *label]),
        n_annotators=votes.n_annotators + n,
    )
    real, clickers = np.split(review_annotators(mixed).excluded, [votes.n_annotators])
    scored = votes.select(crowd.truth[votes.item] >= 0)
    load = np.bincount(scored.annotator, minlength=votes.n_annotators)
    right = np.bincount(scored.annotator, scored.label == crowd.truth[scored.item], votes.n_annotators)
    share = right / np.maximum(load, 1)
    good = share > np.median(share[load > 0])
    return [n // 2, clickers[: n // 2].sum(), clickers[n // 2 :].sum(), good.sum(), real[good].sum()]


def spam(spam_share: float, key: float, shares: tuple[float, ...], seed: int) -> list[float]:
    """Twenty made-up annotators and four spammers on one key, with two votes on each of 1,500 items."""
    habit = [key, *[(1 - key) / (len(shares) - 1)] * (len(shares) - 1)]
    votes, truth = simulate_spam(np.linspace(0.65, 0.95, 20), [habit] * 4, spam_share, 1500, 2, shares, seed)
    verdicts, excluded = settle(votes, Rule())
    right = (verdicts.label == truth)[verdicts.label >= 0]
    return [100 * flags.mean() for flags in (votes.annotator >= 20, excluded[20:], excluded[:20], right)]


def made_up_crowd(seed: int) -> CrowdSet:
    """Thirty annotators of mixed skill, none of them a spammer, with ten votes on each of 500 items."""
    return CrowdSet("Made up", None, *simulate_votes(np.linspace(0.4, 0.95, 30), 500, 10, seed=seed))


def ever_discarded(votes: Votes) -> Flags:
    """Who is discarded at any time, when the votes are reviewed after every 30 items."""
    looks = (votes.select(votes.item < n) for n in range(30, votes.n_items + 1, 30))
    return np.any([review_annotators(so_far).excluded for so_far in looks], axis=0)


def is_deep(votes: Votes) -> bool:
    """Enough items to learn from, and so many votes on each that a replay never runs out."""
    return votes.n_items >= 200 and len(votes) >= 15 * votes.n_items


def with_mean(names: list[str], rows: list) -> list[list]:
    return [[name, *row] for name, row in zip([*names, "Mean"], [*rows, np.mean(rows, axis=0)], strict=True)]


def main() -> None:
    crowds = load_crowds(__doc__)
    names = [crowd.name for crowd in crowds]
    print_table(
        "Set | Majority | Weighted | Weighted, after discarding | Settled at 0.9, % | Of those, right",
        with_mean(names, [accuracy(crowd) for crowd in crowds]),
        digits=2,
    )

    deep = [crowd for crowd in crowds if is_deep(crowd.votes)]
    for rule in (Rule(), Rule(min_votes=1)) if deep else ():
        rows = [np.mean([replay(crowd, rule, seed) for seed in SEEDS], axis=0) for crowd in deep]
        print_table(
            f"Replay, {rule.min_votes}-{rule.max_votes} votes | Majority of five | Adaptive | Votes an item"
            " | Contested, % | Right when settled at 0.9",
            with_mean([crowd.name for crowd in deep], rows),
            digits=2,
        )

    five, adaptive, cost, *_ = np.transpose([replay(made_up_crowd(seed), Rule(), 0) for seed in range(20)])
    gap = adaptive - five
    print_table(
        "20 made-up crowds: majority of five | Adaptive | Worst gap | Best gap | Votes an item",
        [[five.mean(), adaptive.mean(), gap.min(), gap.max(), cost.mean()]],
        digits=2,
    )

    honest = np.linspace(0.65, 0.95, 30)
    wronged = [ever_discarded(simulate_votes(honest, 1500, 2, seed=seed)[0]) for seed in range(100)]
    print_table("Honest annotators | Ever discarded", [[np.size(wronged), np.sum(wronged)]])

    for each in (50, 100):
        totals = [np.sum([discarding(crowd, each, seed) for seed in SEEDS], axis=0) for crowd in crowds]
        print_table(
            f"Discarded at {each} votes, % | Random clickers | One-key clickers | Above-median annotators",
            [
                [name, 100 * random / n, 100 * one_key / n, 100 * wronged / good]
                for name, (n, random, one_key, good, wronged) in zip(
                    [*names, "All"], [*totals, np.sum(totals, axis=0)], strict=True
                )
            ],
        )

    cases = list(product((0.7, 0.85, 0.95), ((0.25,) * 4, (0.6, 0.2, 0.1, 0.1), (0.1, 0.3, 0.6)), SEEDS))
    print_table(
        "Spammers' share of the votes, % | Spammers discarded | Others discarded | Gold that is right",
        [np.mean([spam(share, *case) for case in cases], axis=0) for share in (0.3, 0.55, 0.75)],
    )


if __name__ == "__main__":
    main()
