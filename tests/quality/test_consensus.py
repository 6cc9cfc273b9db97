import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.consensus import made_up_crowd, replay
from benchmarks.crowds import CrowdSet
from benchmarks.simulated_crowd import simulate_votes
from labeling.consensus.crowd import Crowd
from labeling.consensus.fit import fit_crowd
from labeling.consensus.verdict import METHODS, Rule, judge
from labeling.errors import InputError
from labeling.votes import from_columns


def verdicts_of(votes, rule, **options):
    return judge(votes.counts(), fit_crowd(votes, **options).posterior(votes), rule)


@pytest.mark.parametrize(
    ("cast", "rule", "label", "wanted", "contested"),
    [
        ("a", Rule(), -1, 2, False),
        ("aa", Rule(), 0, 2, False),
        ("ab", Rule(), -1, 3, False),
        ("aabbc", Rule(), -1, 5, True),
        ("aabbcc", Rule(), -1, 6, True),
        ("b", Rule(min_votes=1, max_votes=1), 1, 1, False),
        ("b", Rule(min_votes=1), -1, 2, False),
        ("aa", Rule(min_votes=3, max_votes=3), -1, 3, False),
        ("abb", Rule(min_votes=3, max_votes=3), 1, 3, False),
        ("abc", Rule(min_votes=3, max_votes=3), -1, 3, True),
        ("abb", Rule(max_votes=3, threshold=0.95), -1, 3, True),
        ("bbb", Rule(max_votes=3, threshold=0.999), 1, 3, False),
        ("abb", Rule("majority", threshold=0.99), 1, 3, False),
        ("a", Rule("two-agree", 1, 3), -1, 2, False),
        ("aba", Rule("two-agree", 1, 3), 0, 3, False),
    ],
)
def test_a_new_project_settles_as_its_rule_says(cast, rule, label, wanted, contested):
    votes = from_columns([0] * len(cast), range(len(cast)), cast, "abc").votes
    verdict = judge(votes.counts(), Crowd.untrained(0, 3).posterior(votes), rule)
    assert (verdict.label[0], verdict.wanted[0], verdict.contested[0]) == (label, wanted, contested)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 6), st.sampled_from("abc")), min_size=1),
    st.builds(Rule, st.sampled_from(METHODS), st.integers(1, 3), st.integers(3, 6)),
)
def test_a_tie_never_becomes_gold_and_no_item_is_stranded(rows, rule):
    votes = from_columns(*zip(*rows, strict=True), labels="abc").votes
    verdicts, counts = verdicts_of(votes, rule), votes.counts()
    total, settled = counts.sum(axis=1), verdicts.label >= 0
    assert not settled[(counts == counts.max(axis=1, keepdims=True)).sum(axis=1) > 1].any()
    assert (counts[settled, verdicts.label[settled]] > 0).all()
    assert (1 * settled + verdicts.contested + (verdicts.wanted > total) == 1).all()
    assert (verdicts.wanted <= np.maximum(total, rule.max_votes)).all()


def test_weights_beat_the_majority_in_a_mixed_crowd():
    votes, truth = simulate_votes([0.95] * 3 + [0.25] * 7, 1500, 5)
    crowd = CrowdSet("", None, votes, truth)
    assert crowd.accuracy(verdicts_of(votes, Rule()).best) > crowd.majority_accuracy(votes) + 5


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.25,) * 4, (0.85, 0.1, 0.05)])
@pytest.mark.parametrize("per_item", [2, 4])
def test_confidence_is_close_to_how_often_gold_is_right(shares, per_item):
    votes, truth = simulate_votes(np.linspace(0.5, 0.95, 12), 2000, per_item, shares)
    verdicts = verdicts_of(votes, Rule())
    gold = verdicts.label >= 0
    assert -0.06 < verdicts.confidence[gold].mean() - (verdicts.label == truth)[gold].mean() < 0.02


def test_in_the_first_minutes_gold_follows_the_majority():
    for seed in range(20):
        votes, _ = simulate_votes([0.85] * 3, 12, 3, seed=seed)
        verdicts = verdicts_of(votes, Rule(min_votes=3, max_votes=3))
        assert (verdicts.label == verdicts.majority).all()


def test_votes_that_never_overlap_earn_no_trust():
    votes, _ = simulate_votes([0.0] * 3, 900, 1)
    assert verdicts_of(votes, Rule()).confidence.max() < 0.8


def test_a_rare_label_survives():
    votes, truth = simulate_votes([0.9] * 8, 3000, 3, (0.92, 0.05, 0.03))
    assert np.mean(verdicts_of(votes, Rule()).best[truth == 2] == 2) > 0.75


def test_known_answers_tell_which_of_two_annotators_is_right():
    votes, truth = simulate_votes([0.95, 0.2], 400, 2)
    known = np.where(np.arange(400) < 60, truth, -1)
    good = votes.select(votes.annotator == 0)
    assert np.mean(verdicts_of(votes, Rule(), known=known).best == good.label) > 0.95


def test_adaptive_votes_come_within_two_points_of_five_on_average_for_under_three():
    """Between crowds of 500 items the gap varies by a point either way, so one crowd cannot show it."""
    five, adaptive, cost, *_ = np.mean([replay(made_up_crowd(seed), Rule(), 0) for seed in range(6)], axis=0)
    assert adaptive > five - 2
    assert cost < 3


def test_plain_columns_drop_skips_and_keep_the_last_of_repeated_votes():
    table = pd.DataFrame(
        {"tweet": list("xxxy"), "who": ["ana", "bo", "ana", "bo"], "said": ["no", "no", "yes", None]}
    )
    votes, items, _, labels = from_columns(table.tweet, table.who, table.said)
    assert (items, labels, votes.counts().tolist()) == (["x", "y"], ["no", "yes"], [[1, 1], [0, 0]])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: from_columns([1, 2], ["a"], ["x"]), "length"),
        (lambda: from_columns([1], [pd.NA], ["x"]), "no annotator"),
        (lambda: from_columns([1], ["a"], ["x"], labels=["y"]), "'x'"),
        (lambda: Rule(min_votes=4, max_votes=2), "smaller number first"),
        (lambda: Rule("two-agree", 1, 1), "two votes"),
        (lambda: Rule(threshold=float("nan")), "threshold"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
