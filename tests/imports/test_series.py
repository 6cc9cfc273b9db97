"""A series of additions is one import."""

import pytest

from labeling.corpus.options import Options
from labeling.errors import InputError
from tests.imports.test_importing import items
from tests.imports.test_taking_back import take_back
from webapp.corpus import columns, corpus, import_records
from webapp.db.database import is_writing
from webapp.exclusions import exclusions
from webapp.imports import adding, importing, rejections
from webapp.projects import audit
from webapp.reports import funnel


@pytest.fixture
def add(tmp_path):
    def add_rows(project, series, *rows, header="id,text", on_publish=lambda: None, **options):
        (path := tmp_path / "batch.csv").write_text("\n".join([header, *rows]) + "\n")
        return adding.add(project, [path], series, Options(**options), on_publish=on_publish)

    return add_rows


def texts(project):
    return sorted(text for (text,) in items(project, "text"))


def test_a_series_is_one_line_with_one_account(site, add):
    project, published = site.project(), []
    for day in range(5):
        rows = (f"{day},news of day {day}", "99,every day", f"1{day},")
        own = add(project, "feed", *rows, on_publish=lambda: published.append(is_writing()))
    (record,) = import_records.listed(project)
    assert (own["import"], own["posts"], published) == (record.id, 1, [True] * 5)
    assert [record.account[kind] for kind in ("rows", "posts", "repeated", "rejected")] == [15, 6, 4, 5]
    assert record.additions == len(rejections.read(project, record.id)) == 5
    assert len(audit.entries(project, "import", 10, 0)) == 1
    client, page = site.client(site.member(project, "boss", "coordinator")), f"/p/{project.name}/imports"
    assert all("5 additions" in client.get(url).text for url in (page, f"{page}/{record.id}"))


def test_taking_back_one_of_two_interleaved_series_keeps_all_that_the_other_held(site, add):
    project = site.project()
    for day in range(7):
        first = add(project, "one", f"1{day},only one {day}", f"2{day},copied {day}", f"3{day},both {day}")
        add(project, "two", f"4{day},only two {day}", f"5{day},copied {day}", f"3{day},both {day}")
    take_back(project, first)
    assert texts(project) == [f"{kind} {day}" for kind in ("both", "copied", "only two") for day in range(7)]
    assert add(project, "one", "1,again")["import"] != first["import"]


def test_excluding_a_series_covers_its_later_additions_too(site, add, load):
    project = site.project()
    first = add(project, "feed", "1,first")
    load(project, "id,text\n2,from a file\n")
    exclusions.change_now(project, {"import": first["import"]}, None)
    add(project, "feed", "3,second", "2,from a file")
    assert texts(project) == ["from a file"]


def test_an_addition_that_fails_leaves_nothing(site, add):
    project = site.project()
    add(project, "feed", "1,first")

    def refuse():
        raise InputError("No.")

    with pytest.raises(InputError):
        add(project, "feed", "2,second", on_publish=refuse)
    add(project, "feed", "3,third")
    (record,) = import_records.listed(project)
    assert (record.additions, corpus.live_items(project), texts(project)) == (2, 2, ["first", "third"])


def test_an_addition_with_labels_is_an_import_apart(site, add):
    project = site.project()
    first = add(project, "feed", "1,first,", header="id,text,label", label="label")
    labelled = add(project, "feed", "2,second,positive", header="id,text,label", label="label")
    assert labelled["gold"] == 1
    assert (
        add(project, "feed", "3,third,", header="id,text,label", label="label")["import"] == first["import"]
    )
    take_back(project, labelled)
    assert texts(project) == ["first", "third"]


def test_the_report_adds_up_many_imports_and_each_regions_heading_is_known(site, load, tmp_path):
    project = site.project()
    for day in range(3):
        load(
            project,
            f"id,text,state\n{day},news of day {day},North\n9{day},short,North\n",
            min_words=2,
            region="state",
        )
    files = [tmp_path / "one.csv", tmp_path / "two.csv"]
    files[0].write_text("id,text\n7,seven\n")
    files[1].write_text("id,text,regio\n8,eight,South\n")
    importing.import_files(project, files)
    found = funnel.of_imports(project)
    assert (found["rows"], found["posts"], found["filters"].total()) == (8, 5, 3)
    assert [(options["min_words"], count) for options, count in found["options"]] == [(2, 3), (0, 1)]
    assert columns.region_headings(project) == {"region", "state", "regio"}
