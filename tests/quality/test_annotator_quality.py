import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from benchmarks.consensus import ever_discarded
from benchmarks.simulated_crowd import simulate_spam, simulate_votes
from labeling.consensus.verdict import Rule, judge
from labeling.quality.answers import Answers
from labeling.quality.lean import measure_lean
from labeling.quality.pace import measure_pace
from labeling.quality.review import DISCARD, KEEP, review_annotators
from labeling.votes import Votes

NAMES = ["Positive", "Negative", "Neutral"]
POLARITY = np.array([1, -1, 0])


def discarded(votes, **options):
    return np.flatnonzero(review_annotators(votes, **options).excluded).tolist()


@pytest.mark.parametrize(("honest", "per_item"), [(2, 2), (2, 3), (9, 2), (9, 3)])
def test_a_random_clicker_is_discarded_and_nobody_else(honest, per_item):
    votes, _ = simulate_votes([0] + [0.85] * honest, 100 * (honest + 1) // per_item, per_item)
    assert discarded(votes) == [0]


def test_pressing_one_key_is_caught_despite_perfect_self_agreement():
    votes, _ = simulate_votes([0.85] * 5, 200, 3, (0.7, 0.2, 0.1))
    votes.label[votes.annotator == 0] = 0
    review = review_annotators(votes, repeats=Answers.against([0] * 30, [0] * 30, [0] * 30, 3))
    assert review.excluded.tolist() == [True, False, False, False, False]
    assert "pressed “Positive” for 100%" in review.reason(0, NAMES)
    assert review.reason(1, NAMES) == ""


def test_clickers_are_found_even_when_they_are_half_the_crowd():
    assert discarded(simulate_votes([0] * 5 + [0.9] * 5, 500, 3)[0]) == [0, 1, 2, 3, 4]


def test_clickers_on_the_same_key_cannot_vouch_for_each_other():
    votes, _ = simulate_votes([0.9] * 4, 200, 2, (0.5, 0.5))
    votes.label[votes.annotator < 2] = 0
    assert discarded(votes) == [0, 1]


@pytest.mark.parametrize(("honest", "spammers", "spam_share"), [(4, 2, 0.6), (20, 4, 0.6), (20, 10, 0.7)])
@pytest.mark.parametrize("key", [0.75, 0.9])
@pytest.mark.parametrize("shares", [(0.25,) * 4, (0.1, 0.2, 0.3, 0.4)])
def test_most_votes_on_mostly_one_key_do_not_become_the_truth(honest, spammers, spam_share, key, shares):
    habits = [[key, *[(1 - key) / 3] * 3]] * spammers
    votes, truth = simulate_spam(np.linspace(0.7, 0.95, honest), habits, spam_share, 2000, 2, shares)
    review = review_annotators(votes)
    assert np.flatnonzero(review.excluded).tolist() == list(range(honest, honest + spammers))
    # The weights are enough, where automatic discarding is off.
    gold = judge(votes.counts(), review.crowd.posterior(votes), Rule()).label
    assert np.mean((gold == truth)[gold >= 0]) > 0.85


def test_a_crowd_that_rightly_presses_one_key_is_not_taken_for_spammers():
    votes, truth = simulate_votes([0] * 2 + [0.95] * 6, 1500, 3, (0.9, 0.06, 0.04))
    review = review_annotators(votes)
    assert np.flatnonzero(review.excluded).tolist() == [0, 1]
    assert np.mean(review.crowd.posterior(votes).argmax(axis=1) == truth) > 0.93


def test_nobody_is_discarded_on_a_handful_of_votes():
    votes, truth = simulate_votes([0.99] * 6, 300, 4)
    own = np.flatnonzero(votes.annotator == 0)
    votes.label[own] = (truth[votes.item[own]] + 1) % 3
    assert discarded(votes.select(np.delete(np.arange(len(votes)), own[15:]))) == []


def test_speed_alone_is_reported_and_discards_nobody():
    votes, _ = simulate_votes([0.8] * 5, 300, 3)
    review = review_annotators(votes, ms=np.where(votes.annotator == 0, 200, 4000))
    assert not review.excluded.any()
    assert review.reason(0, NAMES) == "Took 0.2 s a vote, too little to read."


def test_a_minority_view_on_ambiguous_items_is_no_reason():
    votes, truth = simulate_votes([0.95] * 8, 1500, 4)
    ambiguous = votes.item % 2 == 0
    view = np.random.default_rng(1).random(len(votes)) < 0.75
    votes.label[ambiguous] = (truth[votes.item] + np.where(view & (votes.annotator > 0), 0, 1))[ambiguous] % 3
    assert discarded(votes) == []


@pytest.mark.parametrize("skills", [[0] * 6, [0.9, 0]])
def test_disagreement_accuses_nobody_when_there_is_no_telling_who_is_wrong(skills):
    assert discarded(simulate_votes(skills, 600, 2)[0]) == []


@pytest.mark.parametrize("source", ["repeats", "checks"])
def test_repeats_or_checks_expose_a_clicker_without_any_overlap(source):
    votes, _ = simulate_votes([0.9] * 3, 300, 1)
    rng, who = np.random.default_rng(0), np.arange(3).repeat(40)
    expected = rng.integers(3, size=120)
    said = np.where((who == 0) | (rng.random(120) < 0.1), rng.integers(3, size=120), expected)
    assert discarded(votes, **{source: Answers.against(who, said, expected, 3)}) == [0]


def test_looking_after_every_few_votes_does_not_wear_honest_annotators_down():
    votes, _ = simulate_votes(np.linspace(0.65, 0.95, 30), 1500, 2)
    assert not any(discarded(votes.select(votes.item < n)) for n in range(30, 1500, 30))


def test_under_one_honest_annotator_in_a_hundred_is_ever_discarded():
    """No test of chance can promise none. The docs give the measured rate."""
    skills = np.linspace(0.65, 0.95, 30)
    crowds = [simulate_votes(skills, 900, 2, seed=seed)[0] for seed in range(12)]
    assert np.mean([ever_discarded(votes) for votes in crowds]) < 0.01


def test_with_two_annotators_agreement_is_how_often_they_match():
    votes, _ = simulate_votes([0.9, 0.1], 300, 2, (0.7, 0.2, 0.1))
    first, second = (votes.label[votes.annotator == who] for who in range(2))
    review = review_annotators(votes)
    assert review.others.raw == pytest.approx([np.mean(first == second)] * 2)
    assert review.others.kappa == pytest.approx([cohen_kappa_score(first, second)] * 2)
    assert review.answers.confusion(2)[0].tolist() == confusion_matrix(second, first).tolist()


def test_a_vote_is_compared_with_each_other_counted_vote_on_its_item():
    votes = Votes(np.array([0, 0, 0, 0, 1]), np.array([0, 1, 2, 3, 0]), np.array([0, 0, 1, 0, 1]), 2, 4, 2)
    others = review_annotators(votes, overrule=np.array([0, 0, 0, DISCARD])).others
    assert others.n.tolist() == [1, 1, 1, 1]
    assert others.raw == pytest.approx([1 / 2, 1 / 2, 0, 2 / 3])


def test_a_coordinator_can_overrule_either_way():
    review = review_annotators(
        simulate_votes([0] + [0.9] * 4, 200, 3)[0], overrule=np.array([KEEP, DISCARD, 0, 0, 0])
    )
    assert review.excluded.tolist() == [False, True, False, False, False]
    assert review.suspect[0]


def test_pace_has_medians_and_runs():
    votes = Votes(np.arange(6), np.array([0, 1, 0, 0, 1, 0]), np.array([1, 0, 1, 1, 1, 0]), 6, 3, 2)
    pace = measure_pace(votes, np.array([100, np.nan, 900, 300, 50, 500]))
    np.testing.assert_equal(pace.median_ms, [400, 50, np.nan])
    assert pace.longest_run.tolist() == [3, 1, 0]


@pytest.mark.parametrize(
    ("team", "harsh_to", "marked"), [(8, [1], [(0, 1)]), (3, [1], [(0, 1)]), (8, [0, 1, 2], [])]
)
def test_lean_marks_the_partisan_and_neither_colleagues_nor_the_evenly_harsh(team, harsh_to, marked):
    votes, _ = simulate_votes([0.9] * team, 900, 3)
    target = np.arange(900) % 3
    votes.label[(votes.annotator == 0) & np.isin(target[votes.item], harsh_to)] = 1
    leans = measure_lean(votes, target, POLARITY)
    assert list(zip(leans.annotator[leans.marked], leans.target[leans.marked], strict=True)) == marked
    assert (leans.shift[leans.marked] < -0.5).all()


def test_discarding_a_guesser_leaves_the_others_weights_alone():
    rng = np.random.default_rng(0)
    label = np.tile(rng.integers(3, size=200), (5, 1))
    label[0] = rng.integers(3, size=200)
    votes = Votes(np.tile(np.arange(200), 5), np.arange(5).repeat(200), label.ravel(), 200, 5, 3)
    discarded, kept = review_annotators(votes), review_annotators(votes, overrule=np.full(5, KEEP))
    assert (discarded.excluded.tolist(), kept.excluded.any()) == ([True] + [False] * 4, False)
    assert np.array_equal(discarded.crowd.evidence, kept.crowd.evidence)
