import re
from html import unescape

import pytest

from tests.support.forms import form_on
from webapp.db.database import db
from webapp.db.tables.labelling import Tally, Vote
from webapp.practice import practice
from webapp.projects import guidelines, projects
from webapp.quality import settling
from webapp.voting import voting

SETTINGS = "/p/study/settings"


@pytest.fixture
def project(site):
    return site.project(labels="sentiment", items=4, votes="1", repeat_share=0)


@pytest.fixture
def teacher(site, project):
    return site.client(site.member(project, "Teacher", "coordinator"))


def rename(client, *names):
    form = {"name": list(names), "title": list(names), "meaning": ["positive", "none", "negative"]}
    return client.post(f"{SETTINGS}/labels", data=form)


def test_a_new_project_needs_only_a_title_and_opens_its_guide(site):
    client = site.client(site.user("Root", admin=True))
    made = [client.post("/new", data={"title": "Elección 2027!"}).location for _ in range(2)]
    assert made == ["/p/eleccion-2027/settings/guide", "/p/eleccion-2027-2/settings/guide"]
    assert "Upload a spreadsheet" in client.get(made[0]).text
    refused = client.post("/new", data={"title": "Kept", "preset": "", "labels": "one"})
    assert refused.status_code == 400 and 'value="Kept"' in refused.text


def test_settings_are_saved_and_logged(project, teacher):
    teacher.post(SETTINGS, data={"quota": "40", "sample_share": "42,5", "time_zone": "America/Santiago"})
    db.session.expire_all()
    assert (project.quota, project.sample_share, project.time_zone) == (40, 0.425, "America/Santiago")
    assert "Quota: none → 40." in teacher.get("/p/study/audit?kind=settings").text


@pytest.mark.database("sqlite")
def test_one_bad_setting_changes_nothing(project, teacher):
    for bad in ({"min_votes": "3"}, {"sample_share": "nan"}, {"quota": "1.5"}, {"time_zone": "Moon"}):
        response = teacher.post(SETTINGS, data={"title": "Changed", **bad})
        assert response.status_code == 400 and 'value="Changed"' in response.text
    db.session.expire_all()
    assert project.title == "study"


def test_a_setting_that_reopens_gold_is_previewed_first(site, project, teacher):
    site.label(site.member(project, "Ana"), "positive")
    preview = form_on(teacher.get(SETTINGS), "Save").send(teacher, min_votes="2", max_votes="2", quota="9")
    assert "Not saved yet" in preview.text
    form, rule = (
        form_on(preview, "Save"),
        unescape(re.search('name="confirmed" value="([^"]+)', preview.text)[1]),
    )
    assert "Not saved yet" in form.send(teacher, confirmed=rule, max_votes="3").text
    db.session.expire_all()
    assert (project.min_votes, project.quota) == (1, None)
    form.send(teacher, confirmed=rule)
    db.session.expire_all()
    assert (project.min_votes, project.quota) == (2, 9)
    settling.settle(project)
    assert site.label(site.member(project, "Ben"), "positive") == 4


def test_renaming_and_adding_labels_keeps_votes_even_those_still_in_an_outbox(site, project, teacher):
    ana = site.member(project, "Ana")
    site.label(ana, "negative", 1)
    claim = voting.submit(ana, [], 1)["claims"][0]["claim"]
    rename(teacher, "pro", "neutral", "contra")
    teacher.post(f"{SETTINGS}/labels/add", data={"title": "Off topic", "meaning": "not-political"})
    db.session.expire_all()
    assert voting.submit(ana, [{"claim": claim, "label": "negative"}], 0)["saved"] == [claim]
    site.label(ana, "off-topic", 1)
    gold = [project.labels[tally.label].name for tally in db.session.query(Tally)]
    assert sorted(gold) == ["contra", "contra", "off-topic"]


def test_a_name_cannot_pass_from_one_label_to_another(teacher):
    assert rename(teacher, "negative", "neutral", "positive").status_code == 400


def test_pausing_stops_tweets_and_resuming_brings_them_back(site, project, teacher):
    script = site.api(site.member(project, "Ana"))
    for status, state in (("paused", "paused"), ("archived", "paused"), ("active", "open")):
        teacher.post(f"{SETTINGS}/status", data={"status": status})
        assert script.post("/api/v1/projects/study/votes", json={}).json["state"] == state


def test_deleting_says_what_goes_and_needs_the_name(site, project, teacher):
    site.label(site.member(project, "Ana"), "positive", 3)
    assert "4 posts, 4 items, 3 votes" in teacher.get(f"{SETTINGS}/status").text
    teacher.post(f"{SETTINGS}/delete", data={"name": "other"})
    assert teacher.get(SETTINGS).status_code == 200
    teacher.post(f"{SETTINGS}/delete", data={"name": "study"})
    assert site.client(site.user("Root", admin=True)).get(SETTINGS).status_code == 404
    site.run_jobs()
    assert projects.find("study") is None and db.session.query(Vote).count() == 0


def test_guidelines_are_markdown_with_no_html_scripts_or_pictures(project, teacher):
    text = "# Rules\n**Read** <script>x</script> [a](javascript:alert(1)) ![b](https://example.org/b.png)"
    teacher.post(f"{SETTINGS}/guidelines", data={"markdown": text, "examples": ["<i>Great</i>", "", ""]})
    page = teacher.get("/p/study/guidelines").text.partition("<main")[2]
    assert "<h2>Rules</h2>" in page and "<strong>Read</strong>" in page and "&lt;i&gt;Great" in page
    assert not re.search(r'<script|<img|href="javascript', page)


def test_votes_record_the_version_of_the_guidelines(site, project, teacher):
    for text in ("First", "First", "Second"):
        guidelines.publish(project, None, text)
    teacher.post(f"{SETTINGS}/guidelines", data={"markdown": "Draft", "preview": "1"})
    db.session.expire_all()
    site.label(site.member(project, "Ana"), "positive", 1)
    assert db.session.query(Vote).one().guidelines_version == 2


def test_a_required_practice_round_gives_feedback_and_casts_no_votes(site, project, teacher):
    teacher.post(
        f"{SETTINGS}/practice", data={"item": project.id_base + 1, "label": 2, "note": "It is sarcasm."}
    )
    practice.add(project, None, project.id_base + 2, 0)
    teacher.post(f"{SETTINGS}/practice/require", data={"required": "1"})
    ana = site.client(site.member(project, "Ana"))

    def state():
        return ana.post("/api/v1/projects/study/votes", json={}).json["state"]

    def answer(**form):
        return ana.post("/p/study/practice", data=form, follow_redirects=True).text

    assert f"review?item={project.id_base + 1}" in teacher.get("/p/study/audit").text
    answer()
    assert state() == "practice"
    assert "sarcasm" not in ana.get("/p/study/practice?step=0&given=positive").text
    feedback = answer(step=0, label="positive")
    assert "The expected answer is “Negative”" in feedback and "It is sarcasm." in feedback
    assert "Yes, that is" in answer(step=1, label="positive")
    answer()
    assert state() == "open" and db.session.query(Vote).count() == 0


def test_a_recent_vote_can_be_corrected_but_only_by_its_owner(site, project, teacher):
    ana = site.member(project, "Ana")
    site.label(ana, "positive", 1)
    client = site.client(ana)
    form = dict(re.findall(r'name="(claim|revision)" value="(\w+)"', client.get("/p/study/votes").text))
    teacher.post("/p/study/votes", data=form | {"label": "neutral"})
    client.post("/p/study/votes", data=form | {"label": "negative"})
    assert [vote.label for vote in db.session.query(Vote).filter_by(current=True)] == [2]
