"""New posts alone do not send a worker through a large project."""

import pytest

from webapp.corpus import columns
from webapp.db.database import db, writing
from webapp.exclusions import exclusions
from webapp.models import training
from webapp.projects import projects
from webapp.quality import crowd_reports, settling
from webapp.regions import spellings
from webapp.runner import execution, job_queue, unasked, worker
from webapp.sampling import stream
from webapp.targets import targets

HEADER = "id,time,author,region,text,label\n"


@pytest.fixture
def study(site, load, monkeypatch):
    monkeypatch.setattr(execution, "MANY_ITEMS", 10)
    monkeypatch.setattr(unasked, "MANY_POSTS", 10)
    monkeypatch.setattr(job_queue, "rests", lambda *_, **__: False)
    project = site.project(votes="1")
    targets.save(project, None, "Fox", "")
    endings = ("good,positive", "bad,negative")
    rows = (f"{n},2026-01-01,a{n % 5},North,Fox {n} {endings[n % 2]}" for n in range(70))
    load(project, HEADER + "\n".join(rows), label="label", author="author", region="region")
    return project


@pytest.fixture
def add(study, load):
    def add_posts(count):
        first = study.last_post_id - study.id_base
        rows = (f"{n},2026-01-02,a{n % 5},South,Fox new {n}," for n in range(first, first + count))
        load(study, HEADER + "\n".join(rows), author="author", region="region")

    return add_posts


def work(site):
    """The kinds of job that a worker runs until it is idle."""
    kinds = set()
    while worker.make_round() or (queued := {job.kind for job in job_queue.active()}):
        kinds |= queued
        site.run_jobs()
    return kinds


def test_an_addition_is_only_ranked_until_somebody_looks_or_labels_or_the_corpus_doubles(site, study, add):
    training.train_now(study)
    member = site.member(study, "boss", "coordinator")
    work(site)
    add(10)
    assert work(site) == {"rank"}
    assert site.client(member).get("/p/study/dashboard").status_code == 200
    assert work(site) >= {"drift", "suggestions"}
    site.label(member, lambda *_: "positive", 1)
    add(10)
    assert work(site) == {"settle", "rank", "estimates", "drift", "doubts"}
    add(50)
    assert work(site) == {"rank", "estimates", "drift", "doubts", "authors", "suggestions"}


def test_an_addition_leaves_the_counts_that_settling_would(study, add):
    exclusions.change_now(study, {"authors": ["a0"]}, None)
    settling.settle(study)
    add(10)
    assert settling.is_current(study)
    passed = crowd_reports.stored_summary(study, "progress").data
    with writing():
        projects.touch(study)
    settling.settle(study)
    assert passed == crowd_reports.stored_summary(study, "progress").data and passed["items"] == 64


def test_a_change_during_an_addition_is_still_settled(study, add, monkeypatch):
    def change_meanwhile(project, *_):
        with writing():
            projects.touch(project)

    monkeypatch.setattr(stream, "take_in", change_meanwhile)
    add(10)
    assert not settling.is_current(study)


def test_spellings_of_regions_are_counted_on_from_the_last_post(study, add, load, monkeypatch):
    spellings.counted(study)
    starts, walk = [], columns.walk
    monkeypatch.setattr(columns, "walk", lambda *own, after: starts.append(after) or walk(*own, after=after))
    add(10)
    load(study, "id,text\n500,Fox nowhere")
    assert spellings.counted(study) == (["North", "South", ""], ["North", "South", ""], [70, 10, 1])
    load(study, "id,region,text\n500,South,Fox nowhere", region="region")
    db.session.refresh(study)
    assert spellings.counted(study).posts == [70, 11] and starts == [70, 0]
