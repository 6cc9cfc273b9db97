"""What holds for every form and every error page."""

import pytest

from labeling.errors import InputError
from tests.support.forms import form_on
from webapp.settings import labels

pytestmark = pytest.mark.database("sqlite")


@pytest.fixture
def teacher(site):
    return site.client(site.member(site.project(labels="sentiment"), "Teacher", "coordinator"))


def test_a_refused_form_comes_back_on_its_page_as_typed_and_leaves_other_forms_alone(teacher):
    add = form_on(teacher.get("/p/study/settings/labels"), "Add a label")
    page = add.send(teacher, title="Neutral", meaning="not-political")
    assert page.status_code == 400 and "Two labels have the same name" in page.text
    again = form_on(page, "Add a label")
    assert (again.fields["title"], again.fields["meaning"]) == ("Neutral", "not-political")
    assert form_on(page, "Save").fields.getlist("title") == ["Positive", "Neutral", "Negative"]
    assert form_on(page, "Save").action == "/p/study/settings/labels"
    assert again.send(teacher, title="Other").location == "/p/study/settings/labels"


def test_a_refused_form_keeps_its_ticks_and_never_shows_a_password(site, teacher):
    settings = form_on(teacher.get("/p/study/settings"), "Save")
    fields = form_on(settings.send(teacher, quota="1.5", auto_discard=[], show_author="1"), "Save").fields
    assert fields["quota"] == "1.5" and "show_author" in fields and "auto_discard" not in fields
    visitor = site.client()
    page = form_on(visitor.get("/sign-in"), "Sign in").send(visitor, name="Ana", password="a secret")
    assert form_on(page, "Sign in").fields["name"] == "Ana" and "a secret" not in page.text


def test_a_refused_confirmation_stays_open(teacher):
    page = form_on(teacher.get("/p/study/settings/status"), "Delete the project").send(teacher, name="studi")
    assert '<details class="confirm" open>' in page.text and 'value="studi"' in page.text


def test_a_saved_form_returns_to_the_same_view_with_its_choices(teacher):
    invite = form_on(teacher.get("/p/study/members/invite?from=here"), "Make a join link")
    page = invite.send(teacher, follow_redirects=True, days="7", region="North")
    fields = form_on(page, "Make a join link").fields
    assert (page.request.args["from"], fields["days"], fields["region"]) == ("here", "7", "North")
    assert invite.send(teacher, form_page="//example.org").location == "/p/study/members/invite"


def test_a_page_leaves_out_the_flags_that_a_message_names_for_commands(teacher, monkeypatch):
    def refuse(*_):
        raise InputError("Name the column (--text).")

    monkeypatch.setattr(labels, "add_label", refuse)
    assert "Name the column.<" in form_on(teacher.get("/p/study/settings/labels"), "Add a").send(teacher).text


@pytest.mark.parametrize("path", ["/nowhere", "/p/other/label", "/p/other/dashboard", "/p/study/settings"])
def test_an_error_page_is_wholly_in_the_readers_language(site, path):
    ana = site.client(site.member(site.project(), "Ana"))
    english = ana.get(path).text.partition('role="alert">')[2].partition("<")[0]
    spanish = ana.get(path, headers={"Accept-Language": "es"}).text
    assert english and english not in spanish and '<html lang="es">' in spanish
