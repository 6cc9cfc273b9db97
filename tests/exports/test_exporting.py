import csv
import io
import json
import zipfile
from contextvars import Context
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest
from flask import current_app
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import insert
from sqlalchemy import text as sql

from labeling import export
from labeling.corpus.options import Options
from labeling.corpus.tables import read_table
from labeling.errors import InputError
from labeling.export import splits, writers
from labeling.export.batches import from_rows
from labeling.export.views import view_of
from labeling.labels import PRESETS
from tests.support.forms import form_on
from webapp.db import batching
from webapp.db.database import db, on_postgres
from webapp.db.tables.labelling import Vote
from webapp.exports import exporting
from webapp.exports import queries as exports_queries
from webapp.imports import importing, taking_back
from webapp.runner import execution
from webapp.targets import targets
from webapp.voting import voting

FORMATS = list(export.MEDIA_TYPES)
HOSTILE = [
    "=1+1",
    "@ana sí",
    "+go",
    "- so",
    "-1",
    "'=quoted",
    "<r>x</r>",
    'a "b",\nc 🗳️',
    "NA",
    "007",
    "a &amp; b",
]
KINDS = {"id": "text", "text": "text", "target": "text", "label": "text"}


def load(project, folder, rows, **options):
    (folder / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return importing.import_files(project, [folder / "in.jsonl"], Options(**options))


def content(project, kind, format="jsonl", **options):
    return b"".join(exporting.content(project, exporting.Request(kind, format, **options)))


def records(data):
    return [json.loads(line) for line in data.splitlines()]


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=15)
@given(
    st.lists(st.text("'=+-@1 \t\n\"é_x0\x01\u2028<r>").map(str.strip) | st.sampled_from(HOSTILE), max_size=30)
)
def test_any_text_comes_back_from_any_format(tmp_path, format, texts):
    rows = [(str(number), text, "", "-1") for number, text in enumerate(["first", *texts])]
    export.save([from_rows(KINDS, rows[:1]), from_rows(KINDS, rows[1:])], tmp_path / f"out.{format}")
    assert list(read_table(tmp_path / f"out.{format}").itertuples(index=False, name=None)) == rows


def test_no_cell_runs_as_a_formula_and_numbers_stay_numbers():
    batch = from_rows(KINDS, [("1382255716287795202", text, "=T", "-1") for text in HOSTILE])
    written = b"".join(export.stream([batch], "csv"))
    assert written.startswith(b"\xef\xbb\xbf")
    cells = {cell for row in csv.reader(io.StringIO(written.decode())) for cell in row}
    assert {cell for cell in cells if cell[:1] in "=+-@"} == {"-1"}
    sheet = openpyxl.load_workbook(io.BytesIO(b"".join(export.stream([batch], "xlsx")))).active
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}
    assert [cell.value for cell in sheet[2]] == ["1382255716287795202", "=1+1", "=T", -1]


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_a_table_without_rows_keeps_its_header(tmp_path, format):
    export.save([from_rows(KINDS, [])], tmp_path / f"out.{format}")
    read = pd.read_csv if format == "csv" else partial(pd.read_excel, engine="openpyxl")
    assert read(tmp_path / f"out.{format}").to_dict("list") == {name: [] for name in KINDS}


def test_votes_are_exported_as_they_stood_although_the_download_keeps_no_read_open(site, monkeypatch):
    monkeypatch.setattr(batching, "WINDOW", 1)
    project = site.project(labels="sentiment", items=20, votes="1", repeat_share=0)
    ana = site.member(project, "ana")
    claims = [claim["claim"] for claim in voting.submit(ana, [], 4)["claims"]]
    site.label(site.member(project, "bo"), lambda claim: "positive", 12)

    def vote(places, label, revision):
        votes = [{"claim": claims[place], "label": label, "revision": revision} for place in places]
        assert len(voting.submit(ana, votes, 0)["saved"]) == len(places)

    vote([0, 1, 2], "negative", 0)
    vote([0, 1, 2], "positive", 1)
    blocks = exporting.content(project, exporting.Request("votes", "jsonl"))
    vote([0, 2, 3], "neutral", 2)
    if not on_postgres():
        assert db.session.execute(sql("PRAGMA wal_checkpoint(TRUNCATE)")).one() == (0, 0, 0)
    assert [json.loads(line)["label"] for line in blocks] == ["positive"] * 15


@pytest.mark.database("postgres")
def test_a_click_that_commits_after_a_later_one_is_left_out_of_the_export(site, monkeypatch):
    monkeypatch.setattr(batching, "WINDOW", 1)
    project = site.project(labels="sentiment", items=20, votes="1", repeat_share=0)
    ana, bo = site.member(project, "ana"), site.member(project, "bo")
    site.label(bo, lambda claim: "positive", 12)
    with db.engine.begin() as slow_click:
        slow_click.exec_driver_sql("BEGIN")
        vote = {"project_id": project.id, "item_id": project.last_item_id, "member_id": ana.id}
        slow_click.execute(insert(Vote).values(**vote, label=2, stream="sample"))
        site.label(bo, lambda claim: "positive", 1)
        blocks = exporting.content(project, exporting.Request("votes", "jsonl"))
    assert [json.loads(line)["annotator"] for line in blocks] == ["bo"] * 13


def test_a_bundles_votes_are_those_behind_its_gold(site, monkeypatch):
    project = site.project(labels="sentiment", items=1, votes="1")
    ana, gold = site.member(project, "ana"), exports_queries.gold
    vote = {"claim": voting.submit(ana, [], 1)["claims"][0]["claim"], "label": "positive"}
    voting.submit(ana, [vote], 0)
    app, correction = current_app._get_current_object(), vote | {"label": "negative", "revision": 1}

    def correct():
        with app.app_context():
            assert voting.submit(ana, [correction], 0)["saved"]

    def correct_afterwards(project):
        yield from gold(project)
        Context().run(correct)

    monkeypatch.setattr(exports_queries, "gold", correct_afterwards)
    bundle = zipfile.ZipFile(
        io.BytesIO(b"".join(exporting.content(project, exporting.Request("bundle", "jsonl"))))
    )
    lines = [line for name in bundle.namelist() if name.endswith(".jsonl") for line in bundle.open(name)]
    assert [json.loads(line)["label"] for line in lines] == ["positive", "positive"]


def test_a_text_is_cut_to_what_an_excel_cell_holds_where_an_emoji_counts_twice():
    rows = [("😀" * 20_000, "a" + "😀" * 20_000), ("é" * 40_000, "é" * 30_000)]
    content = b"".join(export.stream([from_rows({"text": "text", "note": "text"}, rows)], "xlsx"))
    cells = list(openpyxl.load_workbook(io.BytesIO(content)).active.values)[1:]
    assert cells == [("😀" * 16_383, "a" + "😀" * 16_383), ("é" * 32_767, "é" * 30_000)]


def test_an_export_is_whole_or_fails_if_an_import_is_taken_back_meanwhile(site, tmp_path):
    project = site.project(labels="sentiment")
    (tmp_path / "in.csv").write_text("text,who,label\nfine,ana,positive\n")
    done = importing.import_files(project, [tmp_path / "in.csv"], Options(label="label", annotator="who"))
    blocks = exporting.content(project, exporting.Request("votes"))
    taking_back.take_back(project, done["import"], lambda done, message: None)
    if on_postgres():
        assert b"fine" in b"".join(blocks)
    else:
        with pytest.raises(InputError, match="taken back"):
            list(blocks)


def test_a_failed_export_leaves_the_earlier_file(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "EXCEL_ROWS", 2)
    (tmp_path / "out.xlsx").write_text("earlier")
    with pytest.raises(InputError, match="Export as CSV or Parquet"):
        export.save([from_rows({"id": "text"}, ["a", "b"])], tmp_path / "out.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("format", FORMATS)
def test_exporting_and_importing_gives_the_same_texts_votes_and_gold(site, tmp_path, format):
    source = site.project(labels="-1,0,1", votes="2")
    rows = [
        {
            "id": str(10**18 + 2 * number + bool(quoted)),
            "text": text,
            "about": about,
            "quoted_text": quoted,
            "who": who,
            "label": label,
        }
        for number, text in enumerate(HOSTILE)
        for about, quoted, label in (("", "", "0"), ("@Ana", "", "-1"), ("@Ana", "=q", "1"))
        for who in ("=ana", "007", "007")
    ]
    load(source, tmp_path, rows, label="label", annotator="who", target="about")
    for kind, options in (("votes", {"annotator": "annotator"}), ("gold", {})):
        path = tmp_path / f"{kind}.{format}"
        path.write_bytes(content(source, kind, format))
        copy = site.project(f"from-{kind}", labels="-1,0,1", votes="2")
        importing.import_files(copy, [path], Options(label="label", **options))
        again = importing.import_files(source, [path], Options(label="label", **options))
        assert (again["posts"], again["items"], again["votes"]) == (0, 0, 0)
        fields = ("id", "text", "target", "context", "label", "annotator", "stream")
        first, second = (
            [list(map(row.get, fields)) for row in records(content(each, kind))] for each in (source, copy)
        )
        assert first == second
        assert len(first) == len(rows) // (3 if kind == "gold" else 1)


def test_views_merge_or_narrow_the_labels():
    assert view_of("tass", PRESETS["tass"]).names == ("P", "P", "NEU", "N", "N", "NONE")
    assert view_of("political", PRESETS["election"]).names == (*["political"] * 3, "not-political")
    assert view_of("polarity", PRESETS["election"]).merge(np.array([[0.3, 0.1, 0.5, 0.1]]))[
        0
    ] == pytest.approx([0.75, 0.25])
    with pytest.raises(InputError, match="needs a positive and a negative label"):
        view_of("polarity", PRESETS["political"])


@given(st.lists(st.tuples(st.integers(0, 25), st.booleans()), min_size=1, max_size=80))
def test_parts_share_no_text_and_only_sampled_items_are_tested(items):
    keys, sampled = (np.array(column) for column in zip(*items, strict=True))
    parts = splits.split(keys, sampled)
    texts = [set(keys[parts == part]) for part in range(3)]
    assert sum(map(len, texts)) == len(set(keys)) == len(set().union(*texts))
    assert sampled[parts == splits.TEST].all()


@pytest.fixture
def study(site, tmp_path):
    project = site.project(votes="2")
    labels = ["positive", "negative", "neutral"]
    rows = [
        {
            "id": number,
            "date": f"2024-03-{number % 28 + 1:02}",
            "about": ["Núñez", "../Eze"][number % 2],
            "who": who,
        }
        | {
            "text": f"So {labels[number % 3]} about it {number}",
            "label": labels[number % 3] if number < 60 else "",
        }
        for number in range(80)
        for who in ("Ana Real", "Ben Real")
    ]
    load(project, tmp_path, rows, label="label", annotator="who", target="about", random_sample=True)
    return project


def test_the_bundle_has_disjoint_parts_pseudonyms_and_a_data_card(site, study, tmp_path):
    bundle = zipfile.ZipFile(io.BytesIO(content(study, "bundle")))
    parts = [records(bundle.read(f"{part}.jsonl")) for part in splits.PARTS]
    assert [len(part) for part in parts] == [42, 6, 12]
    assert len({row["text"] for part in parts for row in part}) == 60
    assert {row["weight"] for row in parts[2]} == {1.3333}
    assert {vote["annotator"] for vote in records(bundle.read("votes.jsonl"))} == {
        "annotator-001",
        "annotator-002",
    }
    assert not [name for name in bundle.namelist() if b"Real" in bundle.read(name)]
    assert "| test.jsonl | 12 |" in (card := bundle.read("README.md").decode())
    assert "| Krippendorff's alpha | 1.000" in card

    bare = zipfile.ZipFile(io.BytesIO(content(study, "bundle", "csv", ids_only=True)))
    assert not [name for name in bare.namelist() if b"about it" in bare.read(name)]
    back = importing.import_files(study, [bare.extract("test.csv", tmp_path)], Options(label="label"))
    assert (back["items"], back["gold"]) == (0, 12)


def test_the_chile_layout_has_a_file_per_candidate_and_period(study):
    files = zipfile.ZipFile(io.BytesIO(content(study, "chile")))
    assert files.namelist() == [
        f"{who}_2024-03-{day}.jsonl" for who in ("eze", "nunez") for day in ("01", "16")
    ]
    rows = [row for name in files.namelist() for row in records(files.read(name))]
    assert sorted(row["label"] == ("positive" in row["text"]) for row in rows) == [True] * 40


def test_researchers_download_through_the_page_and_the_api(site, study):
    member = site.member(study, "rosa", "researcher")
    client, api, base = site.client(member), site.api(member), "/api/v1/projects/study/exports"
    assert "Train a model first" in client.get("/p/study/exports").text
    assert api.get(f"{base}/predictions").status_code == 409
    assert api.get(f"{base}/gold?format=pdf").status_code == 400
    headers = {
        "gold": "id,text,target,label,best,majority,confidence,votes,source,sampled,chance,item_number",
        "votes": "id,text,target,annotator,label,stream,time,ms,excluded",
    }
    for kind, header in headers.items():
        download = client.get(f"/p/study/exports/download?kind={kind}")
        assert download.data == api.get(f"{base}/{kind}").data
        assert download.text.splitlines()[0].replace('"', "") == "\ufeff" + header
    assert len(records(api.get(f"{base}/gold?format=jsonl&view=polarity").data)) == 40
    counts = records(api.get(f"{base}/counts?format=jsonl").data)
    assert [(row["positive"], row["negative"]) for row in counts] == [(10, 10)] * 2


def test_predictions_have_a_row_per_post_and_target(study, tmp_path):
    execution.run_now("train", study, recipe="auto")
    load(
        study,
        tmp_path,
        [{"id": "rt", "text": "RT @a: So negative about it 1", "about": "../Eze"}],
        target="about",
    )
    rows = records(content(study, "predictions"))
    assert list(rows[0])[:7] == ["id", "text", "target", "time", "region", "label", "p_positive"]
    assert (len(rows), rows[-1]["id"], rows[-1]["label"]) == (81, "rt", "negative")
    assert sum(value for name, value in rows[0].items() if name.startswith("p_")) == pytest.approx(
        1, abs=1e-3
    )


def test_gold_is_exported_and_marked_after_a_new_target_retires_its_item(site, tmp_path):
    project = site.project()
    load(project, tmp_path, [{"text": "Brandt wins", "label": "positive"}], label="label")
    targets.save(project, None, "Brandt")
    assert execution.run_now("retarget", project) == {"added": 1, "retired": 1, "labelled": 1}
    rows = records(content(project, "gold"))
    assert [(row["target"], row["label"], row["retired"]) for row in rows] == [(None, "positive", True)]
    load(project, tmp_path, [{"text": "Brandt loses", "label": "negative"}], label="label")
    assert [line.split(",")[-4] for line in content(project, "gold", "csv").decode().splitlines()] == [
        *('"retired"', "true", "false")
    ]


@pytest.mark.parametrize(
    ("labelled", "weight", "said"), [(98, 1, "95% labelled"), (60, None, "no random sample")]
)
def test_imported_gold_gives_a_test_part_and_the_card_says_what_it_stands_for(
    site, tmp_path, labelled, weight, said
):
    project = site.project()
    rows = [{"text": f"Tweet {number}", "label": "positive" * (number < labelled)} for number in range(100)]
    load(project, tmp_path, rows, label="label")
    bundle = zipfile.ZipFile(io.BytesIO(content(project, "bundle")))
    assert [row["weight"] for row in records(bundle.read("test.jsonl"))] == [weight] * round(labelled / 5)
    assert said in bundle.read("README.md").decode()


@pytest.mark.database("sqlite")
def test_a_refused_download_keeps_its_choices(site):
    client = site.client(site.member(site.project(items=1), "rosa", "researcher"))
    page = client.get("/p/study/exports/download?kind=bundle&format=parquet&view=tass&ids_only=1")
    assert page.status_code == 409 and "no gold to bundle" in page.text
    kept = form_on(page, "Gold-standard bundle").fields.to_dict()
    assert kept == {"kind": "bundle", "format": "parquet", "view": "tass", "ids_only": "1"}
