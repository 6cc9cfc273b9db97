"""Both draws are in the weights and the intervals, whichever way the folder is counted."""

import re

import numpy as np
import pandas as pd
import pytest

from benchmarks import attach_coverage
from tests.support import codebooks
from tests.support.folders import label, posts, race, rows, sizes
from training.estimates import planner
from training.folders import drawing
from webapp.attaching import describing
from webapp.corpus import corpus, working_part
from webapp.estimates import estimates, stored_estimates
from webapp.goals import goals, planning, standing
from webapp.models import training
from webapp.models.queries import training_data
from webapp.projects import questions

pytestmark = pytest.mark.database("sqlite")
ADA = (None, None, None, "Ada")


def label_everything(project, load, answer):
    texts = training_data.items(training_data.live_ids(project))["text"]
    table = pd.DataFrame({"text": list(dict.fromkeys(texts))})
    load(project, table.assign(label=table["text"].map(answer)).to_csv(index=False), label="label")
    return table


def test_intervals_hold_the_truth_in_a_simulation():
    found = attach_coverage.simulate(n_texts=8000, size=800, labels=300, runs=12, with_imported=False)
    for way in ("sums", "working part"):
        assert np.mean([coverage for (own, *_), (coverage, *_) in found.items() if own == way]) > 0.9
    assert found["sums", "text", "whole"][2] < found["working part", "text", "whole"][2] < 0.06


def test_a_viral_text_is_certain_to_be_drawn_with_few_of_its_copies(site, folder, monkeypatch):
    monkeypatch.setattr(drawing, "MOST_COPIES", 50)
    table = posts(6000)
    table.loc[:2999, "text"] = "Ada is dreadful, pass it on"
    folder.write("a.parquet", table)
    project = race(site)
    estimates.save_choices(project, None, ["Ada", "Bo"], True, None)
    folder.attach(project, size=150)
    assert corpus.post_slots(project) < 600
    label(site, project, 60)
    about = table["text"][table["text"].str.contains("Ada")]
    row = rows(project)[ADA]
    assert row["items"] == len(about)
    assert row["low"] < about.str.contains("splendid").mean() < row["high"] < row["low"] + 0.25
    # By the working part alone, the copies that it lacks still count.
    assert sizes(project, where=["platform=x", "platform=bluesky"])[ADA] == pytest.approx(
        len(about), rel=0.15
    )


def test_a_model_that_learnt_its_labels_by_heart_gets_no_credit(site, folder, load):
    """Gold that was imported for the whole working part is a sample of the folder too."""
    words = np.random.default_rng(0).integers(10**7, 10**8, 2000)
    folder.write("a.parquet", pd.DataFrame({"text": [f"Ada w{each}x {each}" for each in words]}))
    folder.attach(project := race(site), size=200)
    label_everything(project, load, lambda text: ("positive", "negative")[hash_of(text)])
    training.train_now(project)
    row = rows(project)[ADA]
    assert describing.describe(project, True)["model"] == 1 and row["items"] == 2000
    assert row["high"] - row["low"] == pytest.approx(2 * 1.96 * 0.5 * (0.9 / row["sample"]) ** 0.5, rel=0.15)


def hash_of(text):
    return sum(map(ord, text)) // 3 % 2


def test_authors_groups_dates_and_other_questions_come_from_the_working_part_and_say_so(site, folder, load):
    table = posts(2500)
    table = table.assign(text=table["text"].str.replace("Bo", "Ada"))
    table.loc[:999, "author"] = "flooder"
    table.loc[:999, "text"] = [f"Ada is dreadful, take {number}" for number in range(1000)]
    folder.write("a.parquet", table)
    folder.attach(project := race(site), size=500)
    # Rows without ids are posts of their own, and each has a voice.
    more = label_everything(project, load, lambda text: "positive" if "splendid" in text else "negative")
    table = pd.concat([table, more.assign(author=more["text"])], ignore_index=True)
    about = table[table["text"].str.contains("Ada")].assign(liked=table["text"].str.contains("splendid"))
    on_x = about[about["platform"] == "x"]
    for asked, place, truth, size in (
        (
            {"per_author": True},
            ADA,
            about.groupby("author")["liked"].mean().mean(),
            about["author"].nunique(),
        ),
        ({"every_post": True, "by": "platform"}, (None, None, "x", "Ada"), on_x["liked"].mean(), len(on_x)),
    ):
        row = rows(project, **asked)[place]
        assert row["low"] < truth < row["high"] < row["low"] + 0.35
        assert row["items"] == pytest.approx(size, rel=0.25)
        assert "come from the working part" in estimates.choices_of(project, **asked).coverage(project).note
    assert sizes(project, "2031-03-01,2031-03-10", every_post=True, regions=False)[
        "2031-03-10", None, None, "Ada"
    ] == pytest.approx((about["time"] >= "2031-03-10").sum(), rel=0.2)

    codebooks.ask(project, project.codebook.main, codebooks.question("topic", "jobs,health"))
    topic = questions.named(project, "topic")
    assert "only for a main question" in estimates.choices_of(topic).coverage(topic).note
    assert estimates.choices_of(project).coverage(project).is_whole
    assert sizes(topic, metric="share_of_mentions")[ADA] == pytest.approx(sizes(project)[ADA], rel=0.2)


def test_a_folder_that_grows_manyfold_keeps_its_labels_and_a_small_working_part(site, folder):
    folder.write("a.parquet", early := posts(300))
    folder.attach(project := race(site), size=200)
    drawn = corpus.live_items(project)
    late = posts(6000, 300)
    late["time"] += pd.Timedelta(days=40)
    late["text"] = late["text"].str.replace("splendid", "dreadful")
    folder.write("b.parquet", late)
    folder.refresh(project)
    numbers, items = corpus.post_items(project) - project.id_base

    def stands_for():
        return working_part.read(project, working_part.in_use(project), numbers).weights(items)[0]

    assert (before := stands_for()).all() and 100 < corpus.live_items(project) - drawn < 400
    label(site, project, 200)
    texts = pd.concat([early, late])["text"].str.removeprefix("RT @somebody: ").drop_duplicates()
    liked = texts[texts.str.contains("Ada")].str.contains("splendid")
    for row in (rows(project)[ADA], rows(project, where=["platform=x", "platform=bluesky"])[ADA]):
        assert row["low"] < liked.mean() < row["high"]
        assert row["estimate"] == pytest.approx(liked.mean(), abs=0.03)
        assert row["items"] == pytest.approx(len(liked), rel=0.25)
    folder.attach(project, size=400)
    assert stands_for().all() and stands_for().sum() < 0.7 * before.sum()


def test_a_plan_asks_for_a_sample_of_new_files(site, folder):
    folder.write("a.parquet", posts(1000))
    folder.attach(project := race(site), size=300)
    label(site, project, 150)
    folder.write("b.parquet", posts(1000, 1000))
    folder.refresh(project)
    table = stored_estimates.table(project, "all", estimates.choices_of(project), regions=False)
    assert planner.labels_needed(table, 9)[0] > 20


def test_a_plan_asks_for_no_more_labels_than_the_working_part_has_items(site, folder):
    folder.write("a.parquet", posts(3000))
    folder.attach(project := race(site), size=300)
    label(site, project, 100)
    choices = estimates.choices_of(project)
    table = stored_estimates.table(project, "all", choices, regions=False)
    [near], [far] = (planning.plan(project, table, choices, points) for points in (8.5, 1))
    assert near["problem"] is None and "whole working part" in far["problem"]
    assert near["more_labels"] < far["more_labels"] <= corpus.live_items(project) - 100
    goals.set_goal(project, None, points=1.0)
    assert "whole working part" in standing.current(project)["problem"]

    label(site, project, 10**6, "bob")
    row = rows(project, metric="voting_intention")[ADA]
    foretold = float(re.search(r"±([\d.]+)", far["problem"])[1])
    assert foretold == pytest.approx(50 * (row["high"] - row["low"]), rel=0.25)
