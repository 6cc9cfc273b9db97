"""Intervals about the conversation that a corpus was drawn from. Each day is one independent corpus."""

import numpy as np
import pandas as pd
import pytest

from training.estimates import frames
from training.estimates.metrics import METRICS

# The conversation: the share of its texts about each target that are positive, negative and neutral.
SHARES = np.array([[0.22, 0.15, 0.13], [0.07, 0.19, 0.09], [0.02, 0.09, 0.04]])
DAYS = 400


def corpora(size, labelled, copies=1):
    rng, n = np.random.default_rng(0), size * DAYS
    target, side = np.divmod(rng.choice(9, n, p=SHARES.ravel()), 3)
    label, sampled = np.array(["positive", "negative", "neutral"])[side], rng.random(n) < labelled
    texts = {
        "item": np.arange(n),
        "target": np.array(["A", "B", "C"])[target],
        "time": np.datetime64("2031-01-01") + np.arange(n) % DAYS,
        "label": np.where(sampled, label, None),
        "predicted": np.where(rng.random(n) < 0.7, label, "positive"),
        "sampled": sampled,
    }
    return pd.DataFrame(texts).iloc[np.repeat(np.arange(n), rng.geometric(1 / copies, n))]


@pytest.mark.parametrize(("size", "labelled", "copies"), [(40, 1, 1), (120, 1, 2), (150, 0.6, 1)])
def test_intervals_and_leads_cover_the_conversation(size, labelled, copies):
    estimator = frames.estimator_for(corpora(size, labelled, copies), wider=True, every_post=True)
    found = estimator.table("day")
    for name, metric in METRICS.items():
        truth, low, high = metric.of(SHARES[:, :2]), found.read(name, "low"), found.read(name, "high")
        assert 0.93 <= np.mean(((low <= truth) & (truth <= high))[~np.isnan(low)]) <= 0.985, name
    truth = dict(zip("ABC", METRICS["voting_intention"].of(SHARES[:, :2]), strict=True))
    leads = pd.DataFrame(estimator.leads("day"))
    true = leads.target.map(truth) - leads.over.map(truth)
    assert 0.93 <= true.between(leads.low, leads.high).mean() <= 0.98


def test_a_labelled_corpus_keeps_its_count_and_gets_the_textbook_interval():
    table = pd.DataFrame({"label": ["positive"] * 575 + ["negative"] * 425 + ["neutral"] * 300})
    count, sample = (
        frames.estimate(table, wider=wider).query("metric == 'positive_share'").iloc[0]
        for wider in (False, True)
    )
    assert count.low == count.estimate == count.high == sample.estimate == sample.trend == 0.575
    assert [sample.low, sample.high] == pytest.approx([0.5441, 0.6053], abs=1e-4)


def test_a_side_that_nobody_took_may_still_occur_in_the_conversation():
    rows = frames.estimate(pd.DataFrame({"label": ["negative"] * 20}), wider=True)
    row = rows.query("metric == 'positive_share'").iloc[0]
    assert row.low == row.estimate == 0 and 0.13 < row.high < 0.2
