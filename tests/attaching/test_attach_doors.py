import orjson
import pandas as pd
import pytest

from tests.support.folders import label, posts, race, sizes

API, PAGE = "/api/v1/projects/study", "/p/study"
COVERS = "cover all 600 posts in the 1 file of the attached folder"


def test_only_an_administrator_names_a_folder_and_every_page_says_what_is_covered(site, folder):
    folder.write("a.parquet", posts(600))
    project, named = race(site), {"folder": str(folder.path), "scheduler": folder.scheduler, "size": 200}
    coordinator = site.client(site.member(project, "cora", "coordinator"))
    assert "Only an administrator" in coordinator.get(f"{PAGE}/folder").text
    assert coordinator.put(f"{API}/attachment", json=named).status_code == 403
    assert coordinator.post(f"{PAGE}/folder/attach", data=named).status_code == 403
    assert coordinator.get(f"{API}/attachment").status_code == 404

    admin = site.client(site.user("root", admin=True))
    admin.get(f"{PAGE}/folder")
    refused = admin.put(f"{API}/attachment", json=named | {"options": {"sentences": True}})
    assert refused.status_code == 400 and "sentences" in refused.text
    assert admin.post(f"{PAGE}/folder/attach", data=named | {"keywords": "tweet"}).status_code == 302
    site.run_jobs()
    label(site, project, 30)
    assert coordinator.post(f"{API}/attachment/refresh").status_code == 202
    coordinator.get(f"{PAGE}/estimates")
    site.run_jobs()
    for address in ("folder", "estimates", "estimates/report.html"):
        page = coordinator.get(f"{PAGE}/{address}").text
        assert COVERS in page and str(folder.path) not in page
    assert "come from the working part" in coordinator.get(f"{PAGE}/estimates/groups?by=platform").text
    assert COVERS in coordinator.get(f"{API}/estimates/model").json["covers"]
    assert "by author" in coordinator.get(f"{API}/estimates/model?per_author=1").json["covers"]
    for address in ("goal", "authors"):
        assert coordinator.get(f"{API}/{address}").status_code == 200
    shown = admin.get(f"{API}/attachment").json
    assert (shown["folder"], shown["posts"], shown["options"]["keywords"]) == (
        named["folder"],
        600,
        ["tweet"],
    )
    assert coordinator.get(f"{API}/attachment").json["folder"] is None
    assert "These are the posts in the project" in coordinator.get(f"{PAGE}/authors").text
    assert coordinator.delete(f"{API}/attachment").json == {"detached": True}


def test_the_command_attaches_reports_and_detaches(site, folder, command, tmp_path):
    folder.write("day=2031-03-02/a.parquet", posts(600))
    project = race(site)
    assert "no attached folder" in command("attach", "study", expect=1)
    assert "is not a folder" in command("attach", "study", tmp_path / "nowhere", expect=1)
    printed = command("attach", "study", folder.path, "--scheduler", folder.scheduler, "--size", 200)
    assert "600    posts" in printed and COVERS in printed
    assert orjson.loads(command("attach", "study", "--json"))["read"] == 0
    label(site, project, 30)
    assert COVERS in command("estimate", "study")
    assert "come from the working part" in command("estimate", "study", "--by", "day")
    command("export", "study", "counts", "-o", tmp_path / "counts.jsonl")
    counts = [orjson.loads(line)["items"] for line in (tmp_path / "counts.jsonl").read_text().splitlines()]
    table = orjson.loads(
        command("estimate", "study", "--json", "--no-regions", "--metric", "voting_intention")
    )
    assert counts == [row["items"] for row in table]
    command("export", "study", "analysis", "-o", tmp_path / "analysis.parquet")
    drawn = pd.read_parquet(tmp_path / "analysis.parquet").query("target == 'Ada'")
    by_part = (sizes(project, every_post=each, where=["day=2031-03-02"]) for each in (False, True))
    weights = drawn["text_weight"][drawn["first"]].sum(), drawn["post_weight"].sum()
    assert [each[None, None, None, "Ada"] for each in by_part] == pytest.approx(weights, abs=1)
    command("attach", "study", "--detach")
    assert "attached folder" not in command("estimate", "study")


def test_an_option_changes_nothing_but_itself(site, folder, command):
    folder.write("a.parquet", posts(100))
    race(site)

    def options(*given):
        found = orjson.loads(command("attach", "study", *given, "--json"))["options"]
        return {name: value for name, value in found.items() if value}

    options(folder.path, "--scheduler", folder.scheduler, "--region", "platform", "--drop-replies")
    assert options("--keywords", "ada") == {"region": "platform", "drop_replies": True, "keywords": ["ada"]}
    assert options("--keywords", "", "--keep-replies") == {"region": "platform"}
