import pytest

from tests.support.forms import form_on
from webapp.practice import practice
from webapp.review import adjudication

ROUND = "/p/study/practice"


@pytest.fixture
def project(site):
    project = site.project(labels="sentiment", items=3, practice_required=True)
    for number in (1, 2):
        practice.add(project, None, project.id_base + number, 2, "It is sarcasm.")
    return project


def test_the_round_goes_on_where_it_stopped_on_any_device_and_a_double_tap_passes_one_tweet(site, project):
    ana = site.member(project, "Ana")
    phone, laptop = site.client(ana), site.client(ana)
    for _ in range(2):
        phone.post(ROUND, data={"step": 0, "label": "neutral"})
    assert "2 of 2" in laptop.get(ROUND).text
    laptop.post(ROUND, data={"step": 1, "label": "neutral"})
    assert [laptop.post(ROUND).location for _ in range(2)] == ["/p/study/label"] * 2
    assert phone.post("/api/v1/projects/study/votes", json={}).json["state"] == "open"


def test_review_does_not_change_what_the_round_teaches(site, project):
    adjudication.undo_latest(project, None, project.id_base + 1)
    adjudication.decide(project, None, project.id_base + 2, "positive")
    assert [exercise.label for exercise in practice.exercises(project)] == [2, 2]
    teacher = site.client(site.member(project, "Teacher", "coordinator"))
    page = teacher.get("/p/study/settings/practice")
    assert page.text.count("Its gold label has changed") == 2
    form_on(page, "Remove").send(teacher)
    assert [exercise.id for exercise in practice.exercises(project)] == [project.id_base + 2]
