import sqlite3
import zipfile
from contextlib import closing

import pytest

from tests.fixtures import make
from tests.support.forms import form_on
from webapp.config import Settings
from webapp.installation import close_installation, open_installation
from webapp.practice import practice
from webapp.projects import projects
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


def test_a_round_stored_by_0_2_0_teaches_the_coordinators_answer_even_if_review_undid_it(tmp_path):
    old = Settings(tmp_path)
    with zipfile.ZipFile(make.FOLDER / "schema-0001.zip") as backup:
        backup.extractall(old.data)
    with closing(sqlite3.connect(old.sqlite_file)) as database, database:
        database.execute("UPDATE known_answers SET practice = TRUE")
        undo = "UPDATE decisions SET undone = TRUE WHERE source = 'coordinator' RETURNING item_id, label"
        decided = database.execute(undo).fetchall()
        database.execute("UPDATE tallies SET label = NULL")
    app = open_installation(old)
    with app.app_context():
        (project,) = projects.everything()
        assert [(each.id, each.label) for each in practice.exercises(project)] == decided != []
    close_installation(app)
