"""A form that is sent twice takes effect once, and both sendings get its answer."""

import io
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.forms import form_on
from webapp.accounts import account_links, accounts, secret_links
from webapp.db.database import db
from webapp.db.tables.corpus import Import
from webapp.db.tables.people import ApiToken, Member, SentForm, User
from webapp.db.tables.projects import Project
from webapp.members import invitations
from webapp.web import resent_forms

PASSWORD = "a long password"


def twin_of(site, client):
    """The same browser, before it has heard any answer."""
    twin = site.client()
    twin.set_cookie("tagvote", client.get_cookie("tagvote").value)
    return twin


def double_tap(site, client, form, **typed):
    """Both requests leave at once. Returns the browser as each answer leaves it, and where that leads."""
    twins = [client, twin_of(site, client)]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda twin: form.send(twin, **typed), twins)
    assert first.status_code == second.status_code == 302 and first.location == second.location
    return twins, first.location


def count(table):
    return db.session.query(table).count()


def test_a_double_tap_on_join_makes_one_account_and_signs_it_in(site):
    client, link = site.client(), invitations.create_join_link(site.project(), None)
    form, typed = (
        form_on(client.get(secret_links.path_of(link)), "Join"),
        {"password": PASSWORD, "consent": "1"},
    )
    twins, location = double_tap(site, client, form, name="Ana", **typed)
    assert [twin.get(location).status_code for twin in twins] == [200, 200]
    assert form.send(client, name="Ana", **typed).location == location
    assert count(User) == count(Member) == 1

    form_on(client.get(location), "Sign out").send(client)
    assert form.send(client, True, name="Ana", **typed).request.path == "/sign-in"


@pytest.mark.database("sqlite")
def test_a_double_tap_on_join_leaves_the_last_persons_pages_out_of_date(site):
    project = site.project()
    client, link = site.client(site.member(project, "Ana")), invitations.create_join_link(project, None)
    left_open = form_on(client.get("/account"), "English")
    form = form_on(client.get(secret_links.path_of(link)), "Join")
    twins, _ = double_tap(site, client, form, name="Ben", password=PASSWORD, consent="1")
    assert [left_open.send(twin, language="es").status_code for twin in twins] == [400, 400]


def test_a_double_tap_on_a_new_password_leaves_its_owner_signed_in(site):
    client, link = site.client(), account_links.new_reset_link(site.user("Ana"))
    form = form_on(client.get(secret_links.path_of(link)), "Save and sign in")
    twins, _ = double_tap(site, client, form, password=PASSWORD)
    form = form_on(twins[1].get("/account"), "Change password")
    late = twin_of(site, twins[1])
    for each in (twins[1], late):
        assert "has been changed" in form.send(each, True, old=PASSWORD, password="another password").text


def test_of_two_browsers_with_one_reset_link_the_slower_is_told_that_it_is_used(site, monkeypatch):
    path = secret_links.path_of(account_links.new_reset_link(site.user("Ana")))
    hashed = accounts.hashed

    def overtaken(password):
        monkeypatch.setattr(accounts, "hashed", hashed)
        assert site.client().post(path, data={"password": PASSWORD}).status_code == 302
        return hashed(password)

    monkeypatch.setattr(accounts, "hashed", overtaken)
    assert site.client().post(path, data={"password": "another password"}).status_code == 410


def test_create_makes_one_project_until_the_form_is_opened_again(site):
    client = site.client(site.user("Root", admin=True))
    for made in (1, 2):
        double_tap(site, client, form_on(client.get("/new"), "Create the project"), title="Election")
        assert count(Project) == made


@pytest.mark.database("sqlite")
def test_an_upload_sent_again_makes_no_second_draft(site):
    client = site.client(site.member(site.project(), "Ada", "coordinator"))
    form = form_on(client.get("/p/study/imports"), "Upload")
    sent = [
        form.send(client, file=(io.BytesIO(b"text\nA tweet\n"), name)) for name in ("a.csv", "a.csv", "b.csv")
    ]
    assert sent[0].location == sent[1].location != sent[2].location and count(Import) == 2


@pytest.mark.database("sqlite")
def test_a_token_is_made_once_and_shown_even_if_the_first_answer_was_lost(site):
    client = site.client(site.member(site.project(), "Ada", "researcher"))
    form = form_on(client.get("/account"), "Make a token")
    lost = twin_of(site, client)
    pages = [form.send(each, True, name="Notebook").text for each in (lost, client)]
    # Also if the cookie has changed since, as it does when the page with the token is on its way.
    form_on(client.get("/account"), "English").send(client, language="en")
    pages.append(form.send(client, True, name="Notebook").text)
    (secret,) = {re.search(r'readonly value="(\w+)"', page)[1] for page in pages}
    assert secret not in client.get("/account").text + str(db.session.query(SentForm.answer).all())
    assert count(ApiToken) == 1


@pytest.mark.database("sqlite")
def test_a_refused_form_is_tried_again_and_one_whose_server_died_is_not(site, monkeypatch):
    client = site.client()
    form = form_on(client.get("/sign-in"), "New here")
    assert form.send(client, name="Ana", password=PASSWORD).status_code == 400
    accounts.create("Ana", PASSWORD)
    assert form.send(client, name="Ana", password=PASSWORD).status_code == 302
    site.change(db.session.query(SentForm).one(), answer=None)
    monkeypatch.setattr(resent_forms, "LONGEST_WAIT_SECONDS", 0)
    assert "sent already" in form.send(client, name="Ana", password=PASSWORD).text
