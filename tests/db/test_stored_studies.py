"""What any release stored opens whole in this one."""

import json

import pytest

from tests.fixtures import make, tracker
from webapp.accounts import accounts, identities
from webapp.db import schema
from webapp.estimates import stored_estimates
from webapp.members import members
from webapp.models.queries import predictions
from webapp.operations import backups


@pytest.mark.parametrize("version", make.RELEASED)
def test_a_study_stored_by_each_schema_version_opens_whole_and_goes_on(site, version):
    backups.restore(make.FOLDER / f"schema-{version}.zip", lambda *_: None)
    user = accounts.authenticate("coordinator", make.PASSWORD, "127.0.0.1")
    boss = identities.member_at(members.membership_of(user, "study"))
    stored = json.loads((make.FOLDER / f"schema-{version}.json").read_text())
    found = make.exports(site.api(boss)) | (tracker.exports(site, user) if "attachment" in stored else {})
    for kind, rows in stored.items():
        assert [{name: row[name] for name in rows[0]} for row in found[kind]] == rows
    assert predictions.load(boss.project) is not None and stored_estimates.current(boss.project)
    assert site.label(boss, "positive", 3) == 3


def test_this_schema_has_a_stored_study_for_later_releases_to_open():
    assert schema.known_versions()[-1] in make.RELEASED, "Run: python -m tests.fixtures.make"
