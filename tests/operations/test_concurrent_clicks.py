import threading
from collections import Counter

import pytest
from sqlalchemy import select

from tests.support.crowd import Crowd
from webapp.actions import voting
from webapp.store.database import db, writing
from webapp.store.tables.labelling import Vote
from webapp.store.tables.people import Member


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
