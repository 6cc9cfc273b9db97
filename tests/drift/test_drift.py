import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.models.made_up import FILLER
from training.drift import Labels, Rate, course, find_rise, judge
from webapp.drift import drift
from webapp.models import training
from webapp.runner import job_queue, worker

PAGES = ("/p/study/dashboard", "/p/study/models", "/p/study/estimates")
WARNING = "The model is wrong on"


def stream(*parts, seed=0, weight=2.0):
    """Each part is a number of labels and their error."""
    random = np.random.default_rng(seed)
    errors = np.concatenate([random.random(count) < error for count, error in parts]).astype(float)
    return Labels(np.arange(len(errors), dtype=float), errors, np.full(len(errors), weight))


def test_a_rise_is_found_and_dated_and_a_fall_is_no_warning():
    newest, earlier = find_rise(stream((800, 0.2), (140, 0.55)))
    assert 740 < newest.first < 860 and earlier.error < 0.25 < 0.45 < newest.error
    assert find_rise(stream((800, 0.55), (140, 0.2))) is None


def test_a_year_of_daily_looks_seldom_gives_a_false_alarm():
    years = [stream((3 * 365, 0.3), seed=seed) for seed in range(12)]
    alarmed = [any(find_rise(year.part(0, 3 * day)) for day in range(1, 366)) for year in years]
    assert sum(alarmed) <= 1


def test_asking_more_of_the_hard_posts_is_no_drift():
    easy_and_hard, tilted = stream((1000, 0.2)), stream((400, 0.5), seed=1)
    weights = np.append(easy_and_hard.weight, np.where(tilted.error, 2.0, 8.0))
    labels = Labels(np.arange(1400.0), np.append(easy_and_hard.error, tilted.error), weights)
    assert find_rise(labels) is None
    assert find_rise(labels._replace(weight=np.ones(1400)))


def test_a_rise_that_is_small_or_over_is_no_warning():
    assert find_rise(stream((100_000, 0.01), (3200, 0.035))) is None
    assert find_rise(stream((1000, 0.2), (200, 0.7)))
    assert find_rise(stream((1000, 0.2), (200, 0.7), (150, 0.2))) is None


def test_a_warning_does_not_flicker_at_the_bar():
    errors = np.concatenate([np.arange(600) % 5 == 0, np.arange(70) % 5 < 2]).astype(float)
    labels = Labels(np.arange(670.0), errors, np.ones(670))
    assert judge(labels, labels.time).status == "steady"
    assert judge(labels, labels.time, warned=True).status == "drifting"


def test_posts_of_one_day_are_not_split_by_their_order_in_the_file():
    labels = stream((300, 0.0), (100, 1.0))
    assert judge(labels._replace(time=np.zeros(400)), np.zeros(400)).status == "too-few"


def test_it_says_when_the_newest_posts_lack_labels():
    assert judge(stream((60, 0.2)), np.arange(60.0)).status == "too-few"
    assert judge(stream((600, 0.2)), np.arange(600.0)).status == "steady"
    assert judge(stream((600, 0.2)), np.arange(900.0)).status == "behind"


@given(
    st.lists(st.tuples(st.integers(0, 30), st.booleans(), st.floats(1, 1e6)), max_size=12), st.integers(1, 30)
)
def test_any_labels_get_a_verdict_with_sound_figures(rows, copies):
    labels = Labels(*np.array(sorted(rows * copies), float).reshape(-1, 3).T)
    verdict, rates = judge(labels, np.arange(31.0)), course(labels)
    assert sum(rate.labels for rate in rates) in (0, len(labels.time))
    for rate in filter(None, [*rates, verdict.newest, verdict.earlier]):
        low, high = rate.interval
        assert 0 <= low <= rate.error + 1e-9 <= high + 2e-9 and 0 < rate.worth <= rate.labels + 1e-6


def test_one_heavy_label_is_worth_about_one():
    assert Rate.of(Labels(np.arange(50.0), np.arange(50) == 0, np.append(1e4, np.ones(49)))).worth < 1.1


def table(month, count, cues, labelled=True):
    """The last word of each made-up tweet gives its label."""
    random, rows = np.random.default_rng([month, count]), ["time,text,label"]
    for number in range(count):
        label = ("positive", "negative")[number % 2]
        text = " ".join([*random.choice(FILLER, 6), cues[number % 2]])
        rows.append(f"2026-{month:02}-{1 + number * 28 // count:02},{text},{label * labelled}")
    return "\n".join(rows)


def warned_on(client):
    return [page for page in PAGES if WARNING in client.get(page).text]


def test_the_warning_comes_with_new_words_and_goes_with_retraining(site, load, command):
    project = site.project()
    member = site.member(project, "cora", "coordinator")
    client, api = site.client(member), site.api(member)
    assert api.get("/api/v1/projects/study/drift").json["status"] == "no-model"
    load(project, table(1, 200, ("zorp", "grax")), label="label")
    training.train_now(project)
    assert api.get("/api/v1/projects/study/drift").json["status"] == "steady"
    assert warned_on(client) == []

    training.change_settings(project, None, False, "mixed")
    load(project, table(2, 60, ("telk", "vung")), label="label")
    for _ in range(2):  # The first round predicts the new posts.
        site.run_jobs()
        client.get("/p/study/models/drift")
        worker.make_round()
    site.run_jobs()
    assert warned_on(client) == list(PAGES)
    assert "The error has risen" in client.get("/p/study/models/drift").text
    found = json.loads(command("drift", "study", "--json"))
    assert (found["status"], found["earlier"]["error"] < 0.1) == ("drifting", True)
    assert 60 <= found["newest"]["labels"] <= 85 and "retrain" in found["advice"]
    assert (
        WARNING in command("estimate", "study")
        and WARNING in client.get("/p/study/estimates/report.html").text
    )

    training.train_now(project)
    assert "No rise" in command("drift", "study")
    assert warned_on(client) == [] and not drift.is_due(project)


@pytest.mark.database("sqlite")
def test_labels_that_were_not_sampled_tell_nothing(site, load):
    project = site.project()
    load(project, table(1, 200, ("zorp", "grax")), label="label")
    training.train_now(project)
    picked, rest = table(2, 60, ("grax", "zorp")), table(2, 200, ("zorp", "grax"), labelled=False)
    load(project, picked + rest.removeprefix("time,text,label"), label="label")
    found = drift.current(project)
    assert found["status"] == "too-few" and "Imported labels count only if" in found["advice"]
    assert drift.warnings(project) == []


@pytest.mark.database("sqlite")
def test_a_study_without_a_model_or_dates_is_left_in_peace(site, load):
    project = site.project()
    load(project, "\n".join(row.partition(",")[2] for row in table(1, 40, "ab").split("\n")), label="label")
    assert not drift.is_due(project)
    training.train_now(project)
    worker.make_round()
    assert job_queue.active(project.id, drift.KIND)
    assert drift.current(project)["status"] == "undated"


@pytest.mark.database("sqlite")
def test_it_says_that_labelling_is_behind_new_posts_until_people_catch_up(site, load):
    project, cues = site.project(votes="1"), ("zorp", "grax")
    rest = table(1, 401, cues, labelled=False).removeprefix("time,text,label")
    load(project, table(1, 400, cues) + rest, label="label", random_sample=True)
    training.train_now(project)
    load(project, table(2, 300, cues, labelled=False))
    member = site.member(project, "cora", "coordinator")
    assert drift.current(project)["status"] == "behind"
    assert "fallen behind" in site.client(member).get("/p/study/estimates").text
    site.label(member, lambda claim: "positive" if "zorp" in claim["text"] else "negative", 70)
    assert drift.current(project)["status"] == "steady"
