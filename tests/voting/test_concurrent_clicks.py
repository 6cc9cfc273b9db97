import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import requests
from sqlalchemy import select

from tests.support.crowd import Crowd
from tests.support.processes import Server, wait_for
from webapp.db import blobs, group_commit
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Vote
from webapp.db.tables.people import Member
from webapp.voting import voting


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
@pytest.mark.parametrize("faulty", [None, 2])
def test_clicks_that_wait_together_commit_together_and_fail_alone(site, faulty):
    project_id, batches = site.project().id, []

    def store(numbers):
        batches.append(len(numbers))
        for number in numbers:
            blobs.put(project_id, f"click {number}", b"stored")
            if number == faulty:
                raise KeyError(number)
        return numbers

    def click(number):
        with site.app.app_context():
            return group_commit.run(store, number)

    click(0)
    with ThreadPoolExecutor(4) as pool, writing():
        clicks = [pool.submit(click, number) for number in range(4)]
        wait_for(lambda: len(site.app.extensions[group_commit.__name__][store].waiting) == 4)
    sound = [number for number in range(4) if number != faulty]
    assert [click.result() for click in clicks if not isinstance(click.exception(), KeyError)] == sound
    assert sorted(blobs.names(project_id)) == [f"click {number}" for number in sound]
    assert batches[:2] == [1, 4]


@pytest.mark.database("sqlite")
def test_clients_that_are_slow_to_hang_up_hold_up_nobody(installation):
    with Server(installation, "--processes", 1, "--no-worker") as server, ExitStack() as stack:
        address = ("127.0.0.1", int(server.url.rpartition(":")[2]))
        lingering = [stack.enter_context(socket.create_connection(address, 10)) for _ in range(10)]
        for client in lingering:
            client.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        assert requests.get(f"{server.url}/healthz", timeout=10).ok
        assert all(b" 200 " in client.recv(100) for client in lingering)
