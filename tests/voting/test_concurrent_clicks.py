import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from random import Random
from types import SimpleNamespace

import pytest
import requests
from sqlalchemy import event, select, text
from sqlalchemy.exc import OperationalError

from tests.support.crowd import Crowd
from tests.support.processes import Server, wait_for
from webapp.accounts import identities
from webapp.db import giving_way, group_commit
from webapp.db.database import db, give_way_to_clicks, writing
from webapp.db.tables.labelling import Vote
from webapp.db.tables.people import Member
from webapp.gold import tallies
from webapp.projects import projects
from webapp.projects.archive import Archived
from webapp.quality import settling
from webapp.voting import voting
from webapp.voting.queries import answers


def test_sixteen_annotators_get_no_error_lose_no_vote_and_leave_no_item_over_its_limit(site, server):
    project = site.project(votes="3", items=200, auto_discard=False)
    with Crowd([server.url], project, 16) as crowd:
        crowd.join()
    assert crowd.failures == []
    assert crowd.stored() == crowd.acknowledged
    per_item = Counter(db.session.scalars(select(Vote.item_id).where(Vote.stream != "repeat")))
    assert Counter(per_item.values()) == {3: 200}


@pytest.mark.database("postgres")
def test_a_claim_does_not_wait_for_another_that_has_not_committed(site):
    project = site.project(votes="1", items=10)
    slow, quick = (site.member(project, name) for name in "ab")
    quick_id, texts = quick.id, []

    def claim_meanwhile():
        with site.app.app_context():
            texts.extend(
                claim["text"] for claim in voting.submit(db.session.get(Member, quick_id), [], 3)["claims"]
            )

    with writing():
        held = [claim["text"] for claim in voting.submit(slow, [], 3)["claims"]]
        other = threading.Thread(target=claim_meanwhile)
        other.start()
        other.join(timeout=20)
        assert len({*held, *texts}) == 6


@pytest.mark.database("sqlite")
@pytest.mark.parametrize("other_status", ["active", "archived"])
def test_clicks_that_wait_together_commit_together_count_once_and_fail_alone(site, other_status):
    project, other = site.project(votes="2", items=1), site.project("other", items=1)
    ana, ben, stranger = site.member(project, "Ana"), site.member(project, "Ben"), site.member(other, "Cy")
    voters, commits = [ana, ana, ben, stranger], []
    held = [voting.submit(member, [], 1)["claims"][0]["claim"] for member in voters]
    site.change(other, status=other_status)
    voters = [identities.membership_for_user(member.user, member.project.name) for member in voters]
    (group,) = site.app.extensions[group_commit.__name__].values()

    def click(member, claim):
        with site.app.app_context():
            return voting.submit(member, [{"claim": claim, "label": "positive"}], 1)

    event.listen(db.engine, "commit", commits.append)
    with ThreadPoolExecutor(4) as pool, writing(keep_loaded=True):
        clicks = [pool.submit(click, *pair) for pair in zip(voters, held, strict=True)]
        wait_for(lambda: len(group.waiting) == 3)  # beside the one that leads
    if other_status == "archived":
        assert isinstance(clicks.pop().exception(), Archived)
    else:
        assert len(commits) == 3  # the test's own, one for three clicks, and Ana's second
    assert [(click.result()["saved"], click.result()["progress"]["done"]) for click in clicks] == [
        ([claim], 1) for claim in held[: len(clicks)]
    ]
    assert db.session.query(Vote).count() == len(clicks) - 1


@contextmanager
def stuck_click(site, pool, member):
    """The process's group of clicks, whose leader waits for this member's row."""
    (group,) = site.app.extensions[group_commit.__name__].values()
    with writing(keep_loaded=True):
        answers.lock_member(member.id)
        stuck = pool.submit(click_as, site, member)
        wait_for(lambda: db.session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted")))
        wait_for(lambda: group.leader and not group.waiting)
        yield group
    stuck.result()


def click_as(site, member, *claims):
    with site.app.app_context():
        return voting.submit(member, [{"claim": claim, "label": "positive"} for claim in claims], 2)


def signed_in(site, project, names):
    return [identities.membership_for_user(site.member(project, name).user, "study") for name in names]


@pytest.mark.database("postgres")
def test_on_postgresql_waiting_clicks_share_a_transaction_and_a_resent_one_counts_once(site, monkeypatch):
    monkeypatch.setattr(group_commit, "PATIENCE_SECONDS", 600)
    slow, *voters = signed_in(site, site.project(votes="2", items=20), "abcd")
    held = [(member, click_as(site, member)["claims"][0]["claim"]) for member in voters]
    with ThreadPoolExecutor(5) as pool, stuck_click(site, pool, slow) as group:
        clicks = [pool.submit(click_as, site, *pair) for pair in (*held, held[0])]
        wait_for(lambda: len(group.waiting) == 4)
    assert [(each.result()["progress"]["done"], len(each.result()["claims"])) for each in clicks] == [
        (1, 2)
    ] * 4
    assert db.session.execute(text("SELECT count(*), count(DISTINCT xmin::text) FROM votes")).one() == (3, 1)


@pytest.mark.database("postgres")
def test_claims_that_an_earlier_click_of_the_group_took_over_no_longer_count_as_held(site):
    project = site.project(votes="1", items=2)
    idle, late = signed_in(site, project, "ab")
    voting.submit(late, [], 2, now=time.time() - 2 * project.lease_seconds)
    clicks = [
        voting._Click(project.id, each.id, [], 2, time.time(), Random(0), False) for each in (idle, late)
    ]
    dealt = [(reply["state"], len(held())) for _, reply, held in voting._submit_all(clicks)]
    assert dealt == [("open", 2), ("waiting", 0)]


@pytest.mark.database("postgres")
def test_settling_holds_no_member_while_it_waits_for_another(site):
    """The other's click may be waiting for the first one, or for their items."""
    project = site.project(items=4)
    first, second = (site.member(project, name) for name in "ab")
    for member in (first, second):
        site.label(member, "positive")
        site.change(member, excluded=True)

    def settle():
        with site.app.app_context():
            settling.settle(projects.by_id(project_id))

    project_id = project.id
    with ThreadPoolExecutor(1) as pool, writing(keep_loaded=True):
        answers.lock_member(second.id)
        settled = pool.submit(settle)
        wait_for(lambda: db.session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted")))
        free = select(Member.excluded).filter_by(id=first.id).with_for_update(skip_locked=True)
        assert db.session.scalar(free) is False
    settled.result()


@pytest.mark.database("postgres")
def test_a_recount_that_loses_a_deadlock_begins_again_unless_it_is_part_of_more(site, monkeypatch):
    project = site.project()
    items, lock = site.add_items(project, ["Made up"]), tallies.lock_to_rejudge

    def lose_once(*_):
        monkeypatch.setattr(tallies, "lock_to_rejudge", lock)
        db.session.execute(text("DO $$ BEGIN RAISE deadlock_detected; END $$"))

    monkeypatch.setattr(tallies, "lock_to_rejudge", lose_once)
    with pytest.raises(OperationalError, match="deadlock"), writing():
        tallies.rejudge_all(project, items)
    assert tallies.existing(items) == []
    monkeypatch.setattr(tallies, "lock_to_rejudge", lose_once)
    tallies.rejudge_all(project, items)
    assert tallies.existing(items) == items


@pytest.mark.database("postgres")
def test_a_click_that_waits_for_a_locked_row_does_not_stop_the_others(site):
    slow, quick = signed_in(site, site.project(items=20), "ab")
    claim = click_as(site, quick)["claims"][0]["claim"]
    with ThreadPoolExecutor(2) as pool, stuck_click(site, pool, slow):
        assert pool.submit(click_as, site, quick, claim).result(30)["saved"] == [claim]


@pytest.mark.database("postgres")
def test_a_job_rests_after_slow_queries_beside_clicks_unless_it_writes(site, installation, monkeypatch):
    def rests():
        pauses = []
        with monkeypatch.context() as patch:
            patch.setattr(giving_way, "time", SimpleNamespace(monotonic=time.monotonic, sleep=pauses.append))
            for _ in range(2):
                db.session.execute(text("SELECT pg_sleep(0.01)"))
        return bool(pauses)

    give_way_to_clicks()
    assert not rests()
    with giving_way.urgent(installation.data):
        assert rests()
        with writing():
            assert not rests()


@pytest.mark.database("sqlite")
def test_clients_that_are_slow_to_hang_up_hold_up_nobody(installation):
    with Server(installation, "--processes", 1, "--no-worker") as server, ExitStack() as stack:
        address = ("127.0.0.1", int(server.url.rpartition(":")[2]))
        lingering = [stack.enter_context(socket.create_connection(address, 10)) for _ in range(10)]
        for client in lingering:
            client.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        assert requests.get(f"{server.url}/healthz", timeout=10).ok
        assert all(b" 200 " in client.recv(100) for client in lingering)
