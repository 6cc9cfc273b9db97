import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from tests.models.made_up import CUES, made_up
from training.cycle import choose_pool
from training.estimates.influence import spread
from training.estimates.metrics import headline
from training.evaluation import learning_curve, score, telling_words
from training.recipes import make_recipe
from training.selection import Candidates, scores
from training.simulation import hold_out_quarter, replay
from training.strategies import PURPOSES, STRATEGIES
from training.text.tweets import Tweets


def scored(strategy, probabilities, purpose="classifier", y=(0, 1, 2) * 4, texts=None):
    probabilities = np.array(probabilities).reshape(-1, 3)
    size, y = len(probabilities), np.array(y[: len(probabilities)], int)
    spreads = spread(probabilities[:, :2], np.zeros(size, int), np.ones(size))
    fetch = Tweets.of(texts or made_up(size)[0]).__getitem__
    candidates = Candidates(probabilities, spreads, fetch, np.arange(len(y)), y)
    return scores(strategy, candidates, np.random.default_rng(0))[purpose]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("texts", [[], [""], ["same"] * 5, made_up(40)[0]], ids=len)
def test_every_strategy_scores_every_item(strategy, texts):
    unsure = np.random.default_rng(1).dirichlet(np.ones(3), len(texts))
    for probabilities, purpose in zip((unsure, np.eye(3)[unsure.argmax(1)]), PURPOSES, strict=True):
        found = scored(strategy, probabilities, purpose, texts=texts)
        assert len(found) == len(texts) and (found > 0).all() and np.isfinite(found).all()


def test_each_measure_of_uncertainty_favours_its_own_item():
    probabilities = [[0.5, 0.5, 0], [0.46, 0.44, 0.1], [0.48, 0.26, 0.26]]
    names = ("margin", "least-confidence", "entropy")
    assert [scored(name, probabilities).argmax() for name in names] == [0, 1, 2]


def test_an_estimate_favours_doubt_that_moves_it():
    moves_it, may_not, sure = scored("margin", [[0.5, 0.5, 0], [0, 0.5, 0.5], [0.98, 0.01, 0.01]], "estimate")
    assert moves_it > 2 * may_not > 4 * sure


@given(st.integers(1, 4), st.integers(0, 1000))
def test_an_items_spread_is_how_far_its_label_moves_the_headline(n_targets, seed):
    rng = np.random.default_rng(seed)
    chances, target = rng.dirichlet(np.ones(3), 40), np.arange(40) % n_targets
    totals = np.column_stack([np.bincount(target, side) for side in chances.T[:2]])
    nudged = np.repeat(totals[None], 3, axis=0)
    nudged[[0, 1], target[0], [0, 1]] += 1e-6
    effects = (headline(n_targets).of(nudged) - headline(n_targets).of(totals)) * totals.sum() / 1e-6
    expected = np.sqrt((chances[0] @ (effects - chances[0] @ effects) ** 2).sum())
    assert spread(chances[:, :2], target, np.ones(40))[0] == pytest.approx(expected, rel=1e-3)


def test_mixed_seeks_out_a_label_only_while_it_is_rare():
    probabilities = [[0.5, 0.5, 0]] * 50 + [[0.1, 0.1, 0.8]] * 5
    rare, common = scored("mixed", probabilities, y=[0, 1] * 10 + [2]), scored("mixed", probabilities)
    assert rare[50:].sum() == pytest.approx(rare.sum() / 3) and common[50:].sum() < 0.01 * common.sum()


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(1, 9)), min_size=1, max_size=40))
def test_scores_equal_scikit_learns_and_lie_in_intervals_with_width(cases):
    truth, predicted, weights = np.array(cases).T
    found = score(truth, predicted, 3, weights.astype(float), np.random.default_rng(0))
    expected = precision_recall_fscore_support(
        truth, predicted, labels=np.unique(truth), sample_weight=weights, average="macro", zero_division=0
    )
    for name, value in zip(("macro_precision", "macro_recall", "macro_f1"), expected, strict=False):
        assert found[name]["value"] == pytest.approx(value, abs=1e-4)
        assert 0 <= found[name]["low"] <= found[name]["value"] <= found[name]["high"] <= 1
    assert found["accuracy"]["low"] < found["accuracy"]["high"]


def test_intervals_cover_the_true_score():
    random, covered = np.random.default_rng(0), 0
    for _ in range(200):
        truth = random.integers(3, size=80)
        predicted = np.where(random.random(80) < 0.8, truth, (truth + 1) % 3)
        f1 = score(truth, predicted, 3, np.ones(80), random)["macro_f1"]
        covered += f1["low"] <= 0.8 <= f1["high"]
    assert 182 <= covered <= 198


def curve_of(texts, y):
    tweets = Tweets.of(texts)
    model = make_recipe("auto").fit(tweets, y)
    return learning_curve(
        model, tweets, y, model.held_out(tweets, y), np.ones(len(y)), np.random.default_rng(0)
    )


def test_the_curve_says_whether_more_labels_help():
    assert curve_of(*made_up(400))["trend"] == "flat"
    assert curve_of(*made_up(40))["trend"] == "unknown"
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("bcdfghjklm"), 7)) for _ in range(150)]
    drawn = random.integers(150, size=400)
    assert curve_of([f"{words[word]} {n}" for n, word in enumerate(drawn)], drawn % 2)["trend"] == "rising"


def test_telling_words_are_the_ones_that_decide():
    texts, labels = made_up(150)
    model = make_recipe("auto").fit(texts, labels)
    found = telling_words(model, Tweets.of(texts))
    assert [set(words[:2]) for words in found] == [set(CUES[label]) for label in model.classes_]


def test_the_encoded_pool_is_bounded_and_only_grows():
    items = np.arange(50_000)
    first, later, last = (choose_pool(items, earlier) for earlier in (0, 3, 1000))
    assert set(first) < set(later) < set(last)
    assert len(last) == 10_000


def test_a_replay_learns_and_repeats_with_its_seed():
    texts, labels = made_up(300, shares=(0.1, 0.8, 0.1))
    parts = hold_out_quarter(Tweets.of(texts), labels, 0)
    first, second = (
        list(replay(make_recipe(), "mixed", *parts, [2, 20, 60], 1, "classifier")) for _ in range(2)
    )
    assert first == second
    assert [point["labels"] for point in first] == [2, 20, 60]
    assert first[0]["macro_f1"] < 0.6 < 0.9 < first[-1]["macro_f1"]
