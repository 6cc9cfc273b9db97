import pytest

from labeling.errors import InputError
from tests.quality.scenes import API, PAGES, gold, study_with_a_clicker
from webapp.db.database import writing
from webapp.projects import projects
from webapp.quality import previews


@pytest.fixture
def study(site):
    return study_with_a_clicker(site)


def test_the_preview_is_what_discarding_does_and_discarding_can_be_undone(study):
    _, _, members, client = study
    person = f"annotators/{members[1]}"
    preview, before = client.get(f"{API}/{person}/preview").json, gold()
    assert (preview["ruling"], preview["gold_before"]) == ("discard", len(before))
    assert f">{preview['unsettled']}<" in client.get(f"{PAGES}/{person}/preview").text

    page = client.post(f"{PAGES}/{person}/ruling", data={"ruling": "discard"}, follow_redirects=True)
    assert "Discarded by a coordinator" in page.text
    assert len(gold()) == preview["gold_after"]
    assert len(before.keys() - gold().keys()) == preview["unsettled"] > 0
    assert client.get(f"{API}/agreement").json["alpha"] == preview["alpha_after"] != preview["alpha_before"]

    assert client.put(f"{API}/{person}/ruling", json={"ruling": "automatic"}).json["excluded"] is False
    assert gold() == before


@pytest.mark.parametrize("wanted", [{"threshold": 0.9}, {"auto_discard": True}])
def test_the_preview_of_a_setting_is_what_saving_it_does(site, study, wanted):
    project, _, _, client = study
    site.change(project, min_votes=3, auto_discard=False)
    effect = previews.of_settings(project, wanted)
    before = client.get(f"{API}/status").json
    with writing():
        site.change(project, **wanted)
        projects.touch(project)
    for status, when in ((before, "before"), (client.get(f"{API}/status").json, "after")):
        assert effect[f"gold_{when}"] == status["settled"]
        assert effect[f"alpha_{when}"] == pytest.approx(status["agreement"]["alpha"])
    assert effect["unsettled"] > 0


def test_a_setting_that_leaves_the_gold_alone_needs_no_preview(study):
    assert previews.of_settings(study[0], {"title": "Another", "max_votes": 6}) is None
    with pytest.raises(InputError, match="smaller number first"):
        previews.of_settings(study[0], {"min_votes": 6})


@pytest.mark.database("sqlite")
def test_the_commands_preview_overrule_and_report(study, command):
    assert "To keep them would" in command("discard", "study", "VOTER-0", "--preview")
    unchanged = command("discard", "study", "voter-1", "--keep", "--preview")
    assert "0 reopen, 0 settle and 0 change label. Alpha would go from" in unchanged
    assert "Discarded: Agreed with the others" in command("agreement", "study")
    command("discard", "study", "voter-0", "--keep")
    assert "450 votes from 5 annotators, 0 discarded" in command("status", "study")
    for number in range(3):
        command("discard", "study", f"voter-{number}")
    assert command("discard", "study", "voter-3", "--preview").endswith(" to undefined.\n")
