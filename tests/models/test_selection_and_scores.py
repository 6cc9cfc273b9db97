import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from tests.models.made_up import CUES, made_up
from training.cycle import choose_pool
from training.evaluation import learning_curve, score, telling_words
from training.recipes import make_recipe
from training.selection import Candidates, rank
from training.simulation import hold_out_quarter, replay
from training.strategies import STRATEGIES
from training.text.tweets import Tweets


def order(strategy, probabilities, texts, y=(0, 1, 2) * 4):
    gold = Tweets.of(made_up(len(y))[0])
    candidates = Candidates(np.array(probabilities), Tweets.of(texts).__getitem__, gold, np.array(y, int))
    return rank(strategy, candidates, np.random.default_rng(0)).tolist()


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("texts", [[], [""], ["same"] * 5, made_up(40)[0]], ids=len)
def test_every_strategy_reorders_and_never_drops(strategy, texts):
    probabilities = np.random.default_rng(1).dirichlet(np.ones(3), len(texts))
    assert sorted(order(strategy, probabilities, texts)) == list(range(len(texts)))


def test_each_measure_of_uncertainty_puts_its_own_item_first():
    probabilities = [[0.5, 0.5, 0], [0.46, 0.44, 0.1], [0.48, 0.26, 0.26]]
    firsts = [
        order(name, probabilities, list("abc"))[0] for name in ("margin", "least-confidence", "entropy")
    ]
    assert firsts == [0, 1, 2]


def test_a_mixed_batch_is_not_forty_near_copies():
    texts = [f"vote for the bridge plan on sunday and tell all your friends {n % 3}" for n in range(40)]
    probabilities = [[0.5, 0.5, 0]] * 40 + [[0.6, 0.4, 0]] * 40
    assert max(order("margin", probabilities, texts + made_up(40)[0])[:20]) < 40
    assert sum(item < 40 for item in order("mixed", probabilities, texts + made_up(40)[0])[:20]) == 1


def test_mixed_seeks_out_a_label_only_while_it_is_rare():
    probabilities, texts = [[0.5, 0.5, 0]] * 50 + [[0.1, 0.1, 0.8]] * 5, made_up(55)[0]
    assert sum(item >= 50 for item in order("mixed", probabilities, texts, [0, 1] * 10 + [2])[:10]) >= 4
    assert max(order("mixed", probabilities, texts)[:10]) < 50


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
    first, second = (list(replay(make_recipe(), "mixed", *parts, [2, 20, 60], seed=1)) for _ in range(2))
    assert first == second
    assert [point["labels"] for point in first] == [2, 20, 60]
    assert first[0]["macro_f1"] < 0.6 < 0.9 < first[-1]["macro_f1"]
