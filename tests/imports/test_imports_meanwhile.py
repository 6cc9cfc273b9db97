"""An import may end at any moment of another job."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import races
from webapp.db.database import snapshot, writing
from webapp.gold import tally_sheet
from webapp.projects import projects
from webapp.quality import crowd_reports, settling


@pytest.fixture
def add_elsewhere(site, load):
    """Import three tweets as another process would, on a connection of its own."""

    def add():
        with site.installation.app_context():
            tweets = races.tweets(3, first=1000).drop(columns="label")
            load(projects.named("study"), tweets.to_csv(index=False), target="target")

    with ThreadPoolExecutor(1) as elsewhere:
        yield lambda: elsewhere.submit(add).result()


def test_a_snapshot_shows_the_project_as_it_is_now(site, add_elsewhere):
    project = site.project(items=5)
    with writing():
        assert project.last_item_id - project.id_base == 5
    add_elsewhere()
    with snapshot():
        assert project.last_item_id - project.id_base == 8


def test_settling_goes_on_when_an_import_ends_just_before_it_lines_up(site, add_elsewhere, monkeypatch):
    project = site.project(items=5, votes="1")
    site.label(site.member(project, "ada"), "positive", 2)

    def keep_and_import(project, _):
        with writing():
            assert project.last_item_id - project.id_base == 5
        add_elsewhere()

    with monkeypatch.context() as patch:
        patch.setattr(tally_sheet, "keep", keep_and_import)
        settling.settle(project)
    settling.settle(project)
    progress = crowd_reports.stored_summary(project, "progress").data
    assert (progress["items"], progress["votes"]) == (8, 2)
