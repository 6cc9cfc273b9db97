"""What `--random-sample` means in each order of importing, through the real importer."""

import numpy as np
import pandas as pd
import pytest

from webapp.estimates import estimates
from webapp.sampling import strata

RNG = np.random.default_rng(0)
# A tenth of the texts are negative and posted eight times, so a sample of rows is far from one of texts.
TEXTS = pd.DataFrame(
    {"text": [f"Made-up tweet number {n}" for n in range(400)], "copies": [8] * 40 + [1] * 360}
)
TEXTS["label"] = np.where((TEXTS.copies == 1) & (RNG.random(400) < 0.6), "positive", "negative")
TRUTH = (TEXTS.label == "positive").mean()
POSTS = TEXTS.loc[TEXTS.index.repeat(TEXTS.copies), ["text", "label"]].reset_index(drop=True)
POSTS["id"] = POSTS.index + 1000
SAMPLE = POSTS.sample(240, random_state=0)
TWEETS = POSTS[["id", "text"]].to_csv(index=False), {}
DECLARED = {"label": "label", "random_sample": True}
IN_ONE_TABLE = POSTS.assign(label=SAMPLE.label).to_csv(index=False), DECLARED


@pytest.fixture
def after(site, load):
    """Import each file into a new project. Returns the positive share, and all the accounts' notes."""
    names = iter("abcdefgh")

    def run(*files):
        project = site.project(f"study-{next(names)}", salt=1)
        notes = [note for content, options in files for note in load(project, content, **options)["notes"]]
        return share(project), " ".join(notes)

    return run


def share(project):
    estimates.catch_up(project)
    row = next(
        estimates.estimator_for(project, estimates.choices_of(project)).table().rows(["positive_share"])
    )
    return {key: row[key] for key in ("low", "estimate", "high", "items", "sample")}


def test_sampled_labels_give_one_estimate_before_after_or_beside_their_tweets(after):
    labels = SAMPLE[["id", "label"]].to_csv(index=False), DECLARED
    expected, _ = after(IN_ONE_TABLE)
    assert TRUTH - 0.15 < expected["low"] < TRUTH < expected["high"] < TRUTH + 0.15
    assert after(TWEETS, labels)[0] == pytest.approx(expected)
    assert after(labels, TWEETS)[0] == pytest.approx(expected)


def test_a_wholly_labelled_part_of_the_tweets_is_no_sample_of_the_others(after):
    chosen = POSTS.sort_values("label").tail(200).to_csv(index=False), DECLARED
    for files in ((TWEETS, chosen), (chosen, TWEETS)):
        found, notes = after(*files)
        assert (found["estimate"], found["sample"]) == (None, 0)
        assert "import the whole table" in notes


def test_the_whole_table_declares_a_sample_that_was_imported_on_its_own(after):
    alone = SAMPLE.to_csv(index=False), DECLARED
    expected, _ = after(IN_ONE_TABLE)
    assert after(alone, TWEETS, IN_ONE_TABLE)[0] == pytest.approx(expected)


def test_items_drawn_at_different_rates_are_no_sample_of_a_stratum_that_joins_them(site, load):
    project = site.project(votes="1", repeat_share=0, salt=1)
    load(project, "text\n" + "\n".join(TEXTS.text[:200]))
    site.label(site.member(project, "Ann"), "positive", 40)
    load(project, TEXTS[200:230].to_csv(index=False), label="label")
    load(project, TEXTS.assign(label=TEXTS.label[200:230]).to_csv(index=False), **DECLARED)
    design = strata.design(project)
    assert len(set(design.stratum)) == 1
    assert design.declared.sum() == 30 <= design.in_sample.sum() < 40
