import re

import pytest
from flask import url_for
from sqlalchemy import select

from tests.web.expected_access import EXPECTED
from webapp.db.database import db
from webapp.db.schema import all_tables
from webapp.projects import projects
from webapp.runner import execution

LEVEL = {endpoint: level for level, names in EXPECTED.items() for endpoint in names.split()}
INSIDERS = ["annotator", "researcher", "coordinator", "admin"]
REACHED = 299

pytestmark = pytest.mark.database("sqlite")


def calls(app, **values):
    """Each route's endpoint, method and address."""
    for rule in app.url_map.iter_rules():
        if rule.endpoint != "static":
            choices = dict(map(reversed, re.findall(r"<any\((\w+)[^)]*\):(\w+)>", rule.rule)))
            arguments = {name: values.get(name) or choices.get(name) or 1 for name in rule.arguments}
            with app.app_context(), app.test_request_context():
                address = url_for(rule.endpoint, **arguments)
            for method in rule.methods - {"HEAD", "OPTIONS"}:
                yield rule.endpoint, method, address


@pytest.fixture
def doors(site):
    """The app with each view replaced by one that only tells that it was reached."""
    site.app.after_request_funcs[None].pop()  # The stand-ins do not answer as the OpenAPI document says.
    for endpoint, view in site.app.view_functions.items():
        site.app.view_functions[endpoint] = stand_in = lambda **_: ("", REACHED)
        stand_in.__dict__.update(view.__dict__)
    return site.app


def may_call(who, level):
    if level in ("public", "user"):
        return level == "public" or who != "stranger"
    return who in INSIDERS and INSIDERS.index(who) >= INSIDERS.index(level)


def test_no_route_is_unknown_to_this_test(site):
    app = site.app
    assert set(app.view_functions) - {"static"} == set(LEVEL)


@pytest.mark.parametrize("who", ["stranger", "outsider", "removed", *INSIDERS])
def test_roles_hold_on_every_route(site, doors, who):
    project, other = site.project(), site.project("other")
    member = None
    if who == "outsider":
        member = site.member(other, who, "coordinator")
    elif who == "removed":
        member = site.member(project, who, "coordinator", removed=True)
    elif who not in ("stranger", "admin"):
        member = site.member(project, who, who)
    browser = site.client(site.user(who, admin=True) if who == "admin" else member)
    token = member and site.api(member)

    for endpoint, method, address in calls(doors, project="study"):
        allowed = may_call(who, LEVEL[endpoint])
        status = browser.open(address, method=method).status_code
        assert status in ([REACHED] if allowed else [302, 401, 403, 404]), (endpoint, method)
        if token and LEVEL[endpoint] != "public":
            allowed = allowed and endpoint.startswith("api.") and who != "removed"
            assert (token.open(address, method=method).status_code == REACHED) == allowed, (endpoint, method)


def test_every_change_made_with_a_cookie_needs_the_csrf_token(site, doors):
    site.project()
    browser = site.client(site.user("root", admin=True))
    for endpoint, method, address in calls(doors, project="study"):
        if method != "GET":
            assert browser.open(address, method=method, headers={"X-CSRFToken": "no"}).status_code == 400, (
                endpoint
            )


def test_a_route_that_declares_nothing_is_closed(site):
    site.app.add_url_rule("/forgotten", "forgotten", lambda: "secret")
    assert site.client(site.user("root", admin=True)).get("/forgotten").status_code == 403


def test_another_projects_ids_reach_nothing(site):
    theirs = site.project("theirs", items=3)
    their_member = site.member(theirs, "victim")
    site.label(their_member, "positive")
    ids = {
        "member_id": their_member.id,
        "item_id": theirs.last_item_id,
        "job_id": execution.request("settle", theirs),
    }
    browser = site.client(site.member(site.project("ours", items=3), "intruder", "coordinator"))

    def their_rows():
        tables = [table for table in all_tables().sorted_tables if "project_id" in table.c]
        return [db.session.execute(select(table).filter_by(project_id=theirs.id)).all() for table in tables]

    before = their_rows()
    body = {"label": "positive", "ruling": "discard", "check": True, "role": "coordinator", "resolved": True}
    tried = 0
    for endpoint, method, address in calls(site.app, project="ours", **ids):
        if any(str(number) in address.split("/") for number in ids.values()):
            sent = {"json": body} if endpoint.startswith("api.") else {"data": body}
            answer = browser.open(address, method=method, **sent)
            assert answer.status_code in (302, 400, 404, 410) and "victim" not in answer.text, (
                endpoint,
                method,
            )
            tried += 1
    assert tried > 15 and their_rows() == before and projects.find("theirs")


def test_empty_and_odd_requests_get_an_answer_and_never_a_crash(site):
    project = site.project(items=5)
    user = site.member(project, "boss", "coordinator")
    site.label(user, "positive")
    names = "page per_page after item model period q points step format view date target region sort show"
    for odd in ("", "-1", "9" * 30, "nan", "<ü'\"%>"):
        values = dict.fromkeys(names.split(), odd) if odd else {}
        for endpoint, method, address in calls(site.app, project="study", member_id=user.id, kind="gold"):
            if endpoint not in ("members.change", "settings.delete"):
                sent = {"json": values} if endpoint.startswith("api.") else {"data": values}
                answer = site.client(user).open(address, method=method, query_string=values, **sent)
                assert answer.status_code < 500, (endpoint, method, odd)
                assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
                assert "<ü" not in answer.text if answer.mimetype == "text/html" else True
