import re

import pytest

from tests.support.forms import form_on
from webapp.accounts import account_links, accounts, tokens
from webapp.db.database import db
from webapp.members import members
from webapp.settings import status

PASSWORD = "a long password"


def visit_and_post(client, path, **form):
    client.get(path)
    return client.post(path, data=form)


def sign_in(site, name, password=PASSWORD, path="/sign-in"):
    client = site.client()
    return client, visit_and_post(client, path, name=name, password=password)


def reset_link(site, coordinator, member):
    client = site.client(coordinator)
    form = form_on(client.get(f"/p/study/members/{member.id}"), "Make a password reset link")
    page = form.send(client, follow_redirects=True)
    if page.status_code != 200:
        return None
    return re.search(r"/reset/\w+", page.text)[0]


def test_the_first_administrator_comes_from_a_link_that_works_once(site):
    path, spare = account_links.setup_path(), account_links.setup_path()
    client = site.client()
    assert "no accounts yet" in client.get("/sign-in").text
    assert visit_and_post(client, path, name="Ada", password="short").status_code == 400
    assert visit_and_post(client, path, name="Ada", password=PASSWORD).status_code == 302
    assert client.get("/new").status_code == 200
    assert [site.client().get(link).status_code for link in (path, spare)] == [410, 410]
    assert account_links.setup_path() is None
    assert PASSWORD not in accounts.find("ada").password_hash


def test_a_name_signs_in_however_a_phone_capitalises_and_pads_it(site):
    accounts.create("José Núñez", PASSWORD)
    assert sign_in(site, " jose\u0301  NÚÑEZ ")[1].status_code == 302
    assert sign_in(site, "José Núñez", "another password")[1].status_code == 400


def test_an_account_without_a_password_cannot_be_signed_in_to(site):
    accounts.create("Visitor", None)
    assert sign_in(site, "Visitor", "")[1].status_code == 400


@pytest.mark.database("sqlite")
def test_signing_in_leads_on_only_within_the_site(site):
    accounts.create("Ada", PASSWORD)
    wanted = ["/account", "//example.org", "https://example.org", "/%5Cexample.org", "/%09/example.org"]
    reached = [sign_in(site, "Ada", path=f"/sign-in?next={each}")[1].location for each in wanted]
    assert reached == ["/account", "/", "/", "/", "/"]


def test_the_bare_address_of_a_project_leads_to_each_members_first_page(site):
    project = site.project()
    assert site.client(site.member(project, "Ann")).get("/p/study").location == "/p/study/label"
    reader = site.client(site.member(project, "Ria", "researcher"))
    assert reader.get("/p/study/").location == "/p/study/dashboard"


def test_wrong_passwords_lock_one_name_and_not_the_class(site):
    accounts.create("Ada", PASSWORD)
    accounts.create("Ben", PASSWORD)
    client, _ = sign_in(site, "Ada", "wrong")
    for name in ["Ada"] * 9 + [f"Mistyped {number}" for number in range(40)]:
        assert client.post("/sign-in", data={"name": name, "password": "wrong"}).status_code == 400
    assert sign_in(site, "Ada")[1].status_code == 429
    assert sign_in(site, "Ben")[1].status_code == 302


def test_a_new_password_ends_other_sessions_and_tokens(site):
    project = site.project()
    member = members.add(project, "Ada", "researcher", accounts.create("Ada", PASSWORD))
    here, elsewhere, script = site.client(member), site.client(member), site.api(member)
    here.post("/account/password", data={"old": "wrong", "password": "a new password"})
    assert elsewhere.get("/account").status_code == 200
    here.post("/account/password", data={"old": PASSWORD, "password": "a new password"})
    assert (here.get("/account").status_code, elsewhere.get("/account").status_code) == (200, 302)
    assert script.post("/api/v1/projects/study/votes", json={}).status_code == 401
    assert sign_in(site, "Ada", "a new password")[1].status_code == 302


def test_a_reset_link_sets_a_password_once(site):
    project = site.project()
    student = site.member(project, "Ben")
    before = site.client(student)
    link = reset_link(site, site.member(project, "Ada", "coordinator"), student)
    assert visit_and_post(site.client(), link, password=PASSWORD).location == "/p/study/label"
    assert site.client().get(link).status_code == 410
    assert before.get("/account").status_code == 302
    assert sign_in(site, "Ben")[1].status_code == 302


def test_a_coordinator_cannot_reset_an_account_that_reaches_further_than_their_own(site):
    project, other = site.project(), site.project("other")
    coordinator, student = site.member(project, "Ada", "coordinator"), site.member(project, "Ben")
    earlier = reset_link(site, coordinator, student)
    members.add(other, "Ben", "coordinator", student.user)
    assert reset_link(site, coordinator, student) is None
    assert site.client().get(earlier).status_code == 410
    administrator = members.add(project, "Root", user=site.user("Root", admin=True))
    assert reset_link(site, coordinator, administrator) is None


def test_a_sign_in_link_admits_one_browser(site):
    path = account_links.sign_in_path(site.member(site.project(), "Ada").user)
    client = site.client()
    assert client.get(path).location == client.get(path).location == "/p/study/label"
    assert site.client().get(path).status_code == 410


def test_a_token_is_shown_once_and_only_its_owner_revokes_it(site):
    project = site.project()
    member = site.member(project, "Ada", "researcher")
    client = site.client(member)
    page = client.post("/account", data={"project": "study", "name": "Notebook"}, follow_redirects=True)
    secret = re.search(r'readonly value="(\w+)"', page.text)[1]
    assert secret not in client.get("/account").text

    def call():
        headers = {"Authorization": f"Bearer {secret}"}
        return site.client().post("/api/v1/projects/study/votes", json={}, headers=headers).status_code

    token = {"token": tokens.of([member])[0].id}
    assert (
        site.client(site.member(project, "Ben")).post("/account/tokens/revoke", data=token).status_code == 404
    )
    assert call() == 200
    client.post("/account/tokens/revoke", data=token)
    assert call() == 401


def test_an_administrator_appoints_another_but_cannot_step_down_alone(site):
    root, teacher = site.user("Root", admin=True), site.user("Teacher")
    client = site.client(root)
    client.post("/account/administrators", data={"name": "teacher", "grant": "1"})
    client.post("/account/administrators", data={"name": "Root"})
    db.session.expire_all()
    assert root.is_admin and teacher.is_admin


@pytest.mark.database("sqlite")
def test_the_commands_print_links_that_work(site, cli):
    site.member(site.project(), "Ada")
    for arguments in (("invite", "study"), ("reset-password", "ada")):
        assert site.client().get(cli(*arguments).stdout.strip()).status_code == 200


def test_signing_out_ends_that_cookie_and_no_other_devices(site):
    accounts.create("Ada", PASSWORD)
    (laptop, _), (phone, _), copy = sign_in(site, "Ada"), sign_in(site, "Ada"), site.client()
    sign_out = form_on(laptop.get("/account"), "Sign out")
    copy.set_cookie("tagvote", laptop.get_cookie("tagvote").value)
    assert copy.get("/account").status_code == 200
    assert [sign_out.send(laptop).location for _ in range(2)] == ["/sign-in", "/sign-in"]
    assert [each.get("/account").status_code for each in (laptop, copy, phone)] == [302, 302, 200]
    assert visit_and_post(laptop, "/sign-in", name="Ada", password=PASSWORD).status_code == 302
    assert [each.get("/account").status_code for each in (laptop, copy)] == [200, 302]


@pytest.mark.database("sqlite")
def test_somebody_elses_sign_in_link_never_leads_into_the_session_that_is_open(site):
    project = site.project()
    ana, ben = site.member(project, "Ana"), site.member(project, "Ben")
    used, fresh = account_links.sign_in_path(ben.user), account_links.sign_in_path(ben.user)
    site.client().get(used)
    shared, copy = site.client(ana), site.client()
    shared.post("/language", data={"language": "nl"})
    copy.set_cookie("tagvote", shared.get_cookie("tagvote").value)
    assert shared.get(used).status_code == 410
    shared.get(fresh)
    page = shared.get("/account").text
    assert "<bdi>Ben</bdi>" in page and '<html lang="en">' in page
    assert copy.get("/account").status_code == 302


def test_a_reset_lifts_the_lockout(site):
    project = site.project()
    student, client = site.member(project, "Ben"), site.client()
    for _ in range(11):
        answer = client.post("/sign-in", data={"name": "Ben", "password": "wrong"})
    assert answer.status_code == 429
    link = reset_link(site, site.member(project, "Ada", "coordinator"), student)
    visit_and_post(site.client(), link, password=PASSWORD)
    assert sign_in(site, "Ben")[1].status_code == 302


def test_a_demoted_administrator_keeps_only_the_roles_that_were_their_own(site):
    root, deputy = site.user("Root", admin=True), site.user("Deputy", admin=True)
    site.project("opened")
    members.add(site.project("joined"), "Deputy", "annotator", deputy)
    client = site.client(deputy)
    client.post("/new", data={"title": "Made"})

    def reached(page):
        return [
            name
            for name in ("opened", "joined", "made")
            if client.get(f"/p/{name}/{page}").status_code == 200
        ]

    assert reached("members") == ["opened", "joined", "made"]
    site.client(root).post("/account/administrators", data={"name": "Deputy"})
    assert (reached("members"), reached("label")) == (["made"], ["joined", "made"])


def test_deleting_a_project_deletes_the_accounts_that_only_it_had(site):
    project, root = site.project(), site.user("Root", admin=True)
    only, also = (accounts.create(name, PASSWORD) for name in ("Only", "Also"))
    for user in (only, also, root):
        members.add(project, user.name, user=user)
    members.add(site.project("other"), "Also", user=also)
    accounts.create("Left over", PASSWORD)
    browser, administrator = site.client(only), site.client(root)
    assert "also deletes 1 account " in administrator.get("/p/study/settings/status").text
    status.delete(project, "study")
    assert browser.get("/account").status_code == 302
    assert [sign_in(site, name)[1].status_code for name in ("Only", "Also", "Left over")] == [400, 302, 302]
    form_on(administrator.get("/account"), "Delete them").send(administrator)
    assert [bool(accounts.find(name)) for name in ("Left over", "Also", "Root")] == [False, True, True]
