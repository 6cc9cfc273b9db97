from collections import Counter
from datetime import date
from random import Random

import pandas as pd
import pytest

from training.estimates import frames
from webapp.accounts import account_links, accounts
from webapp.demo import building, election
from webapp.errors import Conflict
from webapp.estimates import estimates, stored_estimates
from webapp.projects import projects
from webapp.quality import crowd_reports
from webapp.voting import voting


def quietly(fraction, message):
    pass


@pytest.mark.database("sqlite")
def test_the_demo_is_ready_to_explore_and_building_it_again_changes_nothing(site, tmp_path):
    namesake = site.user("Demo visitor")
    building.ensure(quietly)
    project, visitor = projects.named("demo"), building.visitor()
    before = stored_estimates.stamp(project)
    building.ensure(quietly)
    assert stored_estimates.stamp(project) == before
    assert visitor.id != namesake.id and not visitor.is_admin
    assert [row["name"] for row in crowd_reports.annotators(project) if row["excluded"]] == ["Simulated Flea"]

    truths = election.write_posts(tmp_path / "posts.csv", date.today(), Random(building.SEED))
    counts = pd.Series(Counter((truth.target, truth.label) for truth in truths.values())).unstack()
    found = stored_estimates.table(project, "all", estimates.choices_of(project), regions=False)
    shares = {row["target"]: row["estimate"] for row in found.rows(["voting_intention"])}
    assert shares == pytest.approx(frames.from_counts(counts).to_dict(), abs=0.04)

    client = site.client()
    assert "made-up" in client.get(account_links.sign_in_path(visitor), follow_redirects=True).text
    assert "Made-up Polling Co" in client.get("/p/demo/polls").text
    assert voting.submit(accounts.memberships(visitor)[0], [], 1)["claims"]


def test_the_demo_leaves_a_real_project_of_its_name_alone(site):
    site.project("demo", items=3)
    with pytest.raises(Conflict, match="TAGVOTE_DATA"):
        building.ensure(quietly)
    assert projects.named("demo").title == "demo"
