"""What `--random-sample` means in each order of importing, through the real importer."""

import numpy as np
import pandas as pd
import pytest
from alembic import command
from sqlalchemy import select, text

from tests.imports.test_importing import retarget
from tests.imports.test_taking_back import contents, take_back
from webapp.db import schema
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Decision, Vote
from webapp.estimates import estimates
from webapp.imports.queries import imported_labels
from webapp.sampling import samples, strata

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
    expected, notes = after(IN_ONE_TABLE)
    assert f"{SAMPLE.text.nunique()} labelled items as a random sample of 400." in notes
    assert TRUTH - 0.15 < expected["low"] < TRUTH < expected["high"] < TRUTH + 0.15
    assert after(TWEETS, labels)[0] == pytest.approx(expected)
    assert after(labels, TWEETS)[0] == pytest.approx(expected)


def test_labels_reach_every_target_of_their_tweets_in_either_order_and_leave_again(site, load):
    names = np.array(["Ames", "Brandt", "Ames and Brandt"])[POSTS.text.str[-1].astype(int) % 3]
    tweets = POSTS[["id"]].assign(text=POSTS.text + " on " + names).to_csv(index=False), {}
    # Half of the labels are gold, and half only votes.
    table = SAMPLE[["id", "label"]].assign(who="ana", gold=SAMPLE.label.where(SAMPLE.id % 2 == 0))
    labels = table.to_csv(index=False), DECLARED | {"annotator": "who", "gold": "gold"}

    def imported(name, *files):
        project = site.project(name, salt=1, votes="1")
        retarget(project, "Ames")
        retarget(project, "Brandt")
        return project, [load(project, content, **given) for content, given in files]

    before, accounts = imported("before", labels, tweets)
    assert share(before) == pytest.approx(share(imported("after", tweets, labels)[0]))
    take_back(before, accounts[1])
    assert contents(before) == contents(imported("labels", labels)[0])
    load(before, tweets[0])
    take_back(before, accounts[0])
    assert not samples.read(before).declared.any()
    assert not any(
        db.session.scalar(select(table).filter_by(project_id=before.id)) for table in (Vote, Decision)
    )


def test_a_wholly_labelled_part_of_the_tweets_is_no_sample_of_the_others(after):
    chosen = POSTS.sort_values("label").tail(200).to_csv(index=False), DECLARED
    for files in ((TWEETS, chosen), (chosen, TWEETS)):
        found, notes = after(*files)
        assert (found["estimate"], found["sample"]) == (None, 0)
        assert "import the whole table" in notes


def test_the_upgrade_ends_only_the_samples_that_were_taken_for_more_than_their_file(site, load):
    chosen = POSTS.sort_values("label").tail(200)
    as_gold, only_ids = ((table.to_csv(index=False), DECLARED) for table in (chosen, SAMPLE[["id", "label"]]))
    votes = pd.concat([chosen.assign(who=name) for name in "abc"]).to_csv(index=False)
    studies = {
        "gold": [TWEETS, as_gold],
        "votes": [TWEETS, (votes, DECLARED | {"annotator": "who"})],
        "on-top": [IN_ONE_TABLE, as_gold],
        "table": [TWEETS, IN_ONE_TABLE],
        "ids": [TWEETS, only_ids],
        "mended": [TWEETS, (SAMPLE.to_csv(index=False), DECLARED), IN_ONE_TABLE],
    }

    def sample(project):
        return np.flatnonzero(samples.read(project).in_sample).tolist()

    expected = {}
    for name, files in studies.items():
        project = site.project(name, salt=1)
        accounts = [load(project, content, **options) for content, options in files]
        expected[project] = sample(project)
        # What release 0.2.0 did with every such import.
        strata.declare(project, imported_labels.labelled_by(project, accounts[1]["import"]), [])
        assert (sample(project) == expected[project]) == (name in ("table", "ids", "mended"))
    with writing():
        config = schema.alembic_config(db.session.connection())
        command.stamp(config, "0005")
        db.session.execute(text("ALTER TABLE tallies ADD COLUMN sampled BOOLEAN"))  # as it was then
        command.upgrade(config, "0006")
        db.session.execute(text("ALTER TABLE tallies DROP COLUMN sampled"))
        command.stamp(config, "head")
    assert {project: sample(project) for project in expected} == expected


def test_the_whole_table_declares_a_sample_that_was_imported_on_its_own(after):
    alone = SAMPLE.to_csv(index=False), DECLARED
    expected, _ = after(IN_ONE_TABLE)
    assert after(alone, TWEETS, IN_ONE_TABLE)[0] == pytest.approx(expected)


def test_items_drawn_at_different_rates_keep_their_chances_in_a_stratum_that_joins_them(site, load):
    project = site.project(votes="1", repeat_share=0, salt=1)
    load(project, "text\n" + "\n".join(TEXTS.text[:200]))
    site.label(site.member(project, "Ann"), "positive", 40)
    load(project, TEXTS[200:230].to_csv(index=False), label="label")
    load(project, TEXTS.assign(label=TEXTS.label[200:230]).to_csv(index=False), **DECLARED)
    design = samples.read(project)
    assert len(set(design.stratum)) == 1
    assert (design.declared.sum(), design.in_sample.sum()) == (30, 70)
    assert design.chance[200:] == pytest.approx(30 / len(design.chance))
    assert design.chance[:200] == pytest.approx(0.2 + 0.8 * design.chance[-1], rel=0.3)
