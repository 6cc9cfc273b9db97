import pytest

from tests.quality.scenes import API, PAGES, study_with_a_clicker, truth
from webapp.quality import settling


@pytest.fixture
def study(site):
    return study_with_a_clicker(site)


def test_pages_open_from_an_empty_project_to_a_finished_one(site):
    project = site.project(labels="sentiment", votes="2", repeat_share=0)
    chief = site.member(project, "<b>chief</b>", "coordinator")
    client = site.client(chief)

    def dashboard():
        for path in (
            "agreement",
            "annotators",
            f"annotators/{chief.id}",
            "review",
            "review/log",
            "review/checks",
        ):
            page = client.get(f"{PAGES}/{path}")
            assert page.status_code == 200
            assert "<b>chief" not in page.text
        return client.get(f"{PAGES}/dashboard").text

    assert "No tweets yet" in dashboard()
    site.add_items(project, [f"Made-up tweet {number}" for number in range(45)])
    assert "Nobody has voted yet" in dashboard()
    site.label(chief, truth)
    assert "at the pace of the last 10 minutes" in dashboard()
    forecast = client.get(f"{API}/status").json["forecast"]
    assert (forecast["votes"], forecast["work_seconds"]) == (45, 135)
    site.label(site.member(project, "bo"), truth)
    assert "no item needs a vote" in dashboard()
    assert b"Seconds a vote" in client.get(f"{PAGES}/annotators/{chief.id}/timeline.svg").data


def test_a_large_project_is_left_to_the_worker(site, study, monkeypatch):
    monkeypatch.setattr(settling, "QUICK_VOTES", 10)
    client = study[-1]
    assert "Working out the figures" in client.get(f"{PAGES}/dashboard").text
    site.run_jobs()
    assert "annotator is discarded" in client.get(f"{PAGES}/dashboard").text
