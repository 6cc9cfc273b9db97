import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from labeling.corpus.options import Options
from labeling.errors import InputError
from tests.models.made_up import made_up
from tests.support import codebooks
from training.streaming import Cluster
from webapp.imports import importing
from webapp.models import classifying, simulating, training
from webapp.models.queries import predictions
from webapp.models.simulate_commands import simulate

pytestmark = pytest.mark.database("sqlite")


def imported(site, folder, **columns):
    texts, labels = made_up(40)
    project = site.project(labels="sentiment")
    pd.DataFrame({"text": texts, "label": labels, **columns}).to_csv(folder / "gold.csv", index=False)
    importing.import_files(
        project, [folder / "gold.csv"], Options(label="label", target=next(iter(columns), None))
    )
    return project


def classify(project, folder, table, encode=None, **options):
    pd.DataFrame(table).to_csv(folder / "in.csv", index=False)
    said, model = [], training.model_in_use(project)
    labeller = classifying.labeller_of(project, model, encode, said.append)
    tables = classifying.classified(
        project, labeller, folder / "in.csv", Options(**options), Cluster(), said.append
    )
    return pd.concat(tables), " ".join(said)


def test_classify_writes_a_row_for_each_row_in_order(site, command, tmp_path):
    training.train_now(imported(site, tmp_path))
    (tmp_path / "in.csv").write_text("id;text\n007;lotor zorp\n8;\n9;=miban grax\n10;lotor zorp\n")
    command("classify", "study", tmp_path / "in.csv", "-o", tmp_path / "out.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(row["id"], row["label"]) for row in rows] == [
        ("007", "positive"),
        ("8", None),
        ("9", "negative"),
        ("10", "positive"),
    ]
    assert list(rows[0])[:7] == ["id", "text", "target", "time", "region", "label", "p_positive"]


@pytest.mark.parametrize("column", ["Candidate", "target"])
def test_classify_reads_targets_from_the_column_that_imports_and_exports_use(site, tmp_path, column):
    project = imported(site, tmp_path, candidate=["Ada", "Bo"] * 20)
    training.train_now(project)
    table = {"text": ["zorp", "grax", "Ada zorp"], column: ["bo", "Ada", ""]}

    rows, said = classify(project, tmp_path, table)
    assert list(rows.target) == ["Bo", "Ada", "Ada"]
    assert column in said
    assert list(classify(project, tmp_path, table, target="")[0].target.isna()) == [True, True, False]


def test_quoted_text_is_read_in_the_corpus_in_a_file_and_in_a_tried_text(site, tmp_path):
    quoted, labels = made_up(90)
    replies = [f"reply {number}" for number in range(90)]
    project = site.project(labels="sentiment")
    table = {"text": replies, "under": quoted, "label": [*labels[:70], *[""] * 20]}
    pd.DataFrame(table).to_csv(tmp_path / "gold.csv", index=False)
    importing.import_files(project, [tmp_path / "gold.csv"], Options("text", label="label", context="under"))
    training.train_now(project)
    names = np.array([label.name for label in project.labels])
    assert (names[predictions.load(project).best] == labels)[70:].mean() > 0.8

    rows, said = classify(project, tmp_path, {"text": ["reply"] * 2, "Under": ["zorp", "grax"]})
    assert list(rows.label) == ["positive", "negative"] and "Under" in said
    api = site.api(site.member(project, "boss", "coordinator"))
    job = api.post("/api/v1/projects/study/models/1/try", json={"text": "reply", "context": "grax"}).json
    site.run_jobs()
    assert api.get(f"/api/v1/jobs/{job['id']}").json["result"]["label"] == "negative"


def test_a_tweet_gets_the_same_answer_in_a_file_of_any_size(site, tmp_path, letter_encoder, monkeypatch):
    project = imported(site, tmp_path)
    training.train_now(project)

    def first_of(rows, encode=None):
        texts = ["lotor zorp", *["grax"] * (rows - 1)]
        table, said = classify(project, tmp_path, {"text": texts}, encode)
        assert len(table) == rows
        return table.p_positive.iloc[0], said

    (small, silence), (large, said) = first_of(5), first_of(4001)
    assert small == large == first_of(5, encode=True)[0]
    assert (silence, said.count("--no-encoder")) == ("", 1)
    assert first_of(5, encode=False) == first_of(4001, encode=False) != (small, "")

    monkeypatch.setenv("TAGVOTE_ENCODER", "off")
    assert "Classifying without it" in first_of(5)[1]
    with pytest.raises(InputError, match="letter-counts, is not installed"):
        first_of(5, encode=True)


def test_simulate_reports_and_plots_a_curve_for_each_strategy(tmp_path):
    texts, labels = made_up(120)
    pd.DataFrame({"Tweet": texts, "Label": labels}).to_csv(tmp_path / "labelled.csv", sep=";", index=False)
    options = ["--seeds", "2", "--rounds", "2", "--json", "-o", str(tmp_path / "curves.svg")]
    result = CliRunner().invoke(simulate, [str(tmp_path / "labelled.csv"), *options], catch_exceptions=False)
    points = json.loads(result.stdout)
    assert [point["strategy"] for point in points] == ["mixed", "mixed", "random", "random"]
    assert points[-1]["macro_f1"] > 0.9
    assert "auto, random" in (tmp_path / "curves.svg").read_text()
    # The last round labels the whole corpus, so its estimate is the count.
    assert [points[-1][key] for key in ("estimate_error", "estimate_margin", "coverage")] == [0, 0, 1]
    assert 0 < points[-2]["estimate_error"] < 2 * points[-2]["estimate_margin"]
    assert points[0]["estimated"] == "positive share"


def test_simulate_estimates_the_shares_of_labels_that_take_no_side(tmp_path):
    texts, labels = made_up(120)
    table = pd.DataFrame({"text": texts, "label": [f"topic {label}" for label in labels]})
    table.to_csv(tmp_path / "labelled.csv", index=False)
    options = ["--seeds", "1", "--rounds", "2", "--strategy", "mixed", "-o", str(tmp_path / "curves.svg")]
    arguments = [str(tmp_path / "labelled.csv"), "--purpose", "classifier", *options]
    said = CliRunner().invoke(simulate, arguments, catch_exceptions=False).stdout
    assert "of each label's share" in said and said.splitlines()[-2].split()[-3:] == ["0.00", "±0.0", "100"]
    assert "The estimate of each label" in (tmp_path / "curves.svg").read_text()


def test_simulate_takes_na_for_no_label_as_an_import_does(tmp_path):
    (tmp_path / "labelled.csv").write_text(
        "text,label\none,Yes\ntwo,NA\nthree,no\nfour,\nfive,yes\nsix,#N/A\n"
    )
    rows, _ = simulating.read_labelled(tmp_path / "labelled.csv", Options())
    assert list(rows.label) == ["yes", "no", "yes"]


@pytest.mark.parametrize(
    ("others", "expected"),
    [(["stance"], "stance"), (["party", "final_sentiment"], "final_sentiment"), (["party", "stance"], None)],
)
def test_simulate_finds_the_label_column_where_it_is_obvious(tmp_path, others, expected):
    texts, labels = made_up(60)
    table = pd.DataFrame({"text": texts, "likes": range(60), **dict.fromkeys(others, labels)})
    table.to_csv(tmp_path / "labelled.csv", index=False)
    if expected:
        assert simulating.read_labelled(tmp_path / "labelled.csv", Options())[1] == expected
    else:
        with pytest.raises(InputError, match="--label"):
            simulating.read_labelled(tmp_path / "labelled.csv", Options())


def test_simulate_leaves_an_unreadable_row_out_and_says_so(tmp_path):
    (tmp_path / "labelled.csv").write_text("text,label\none,yes\ntwo,no,stray\nthree,no\nfour,no\n")
    notes = []
    rows, _ = simulating.read_labelled(tmp_path / "labelled.csv", Options(), notes.append)
    assert list(rows.text) == ["one", "three", "four"] and "row 3" in notes[0]


@pytest.mark.database("sqlite")
@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_simulate_takes_a_question_of_an_export(site, load, command, tmp_path, ending):
    project = codebooks.ask(site.project(), *codebooks.VACCINES)
    table = "text,r,s,t\none,yes,positive,cost|safety\ntwo,yes,negative,children\nthree,no,,(none)\nfour,no,,"
    load(project, table, answer={"relevant": "r", "stance": "s", "topics": "t"})
    command("export", "study", "gold", "-o", file := tmp_path / f"gold.{ending}")

    def labels(question):
        return list(simulating.read_labelled(file, Options(), question=question)[0].label)

    assert labels("stance") == ["positive", "negative"]
    assert labels("topics:cost") == ["yes", "no", "no"]
    assert "No row has the label “jobs”" in command("simulate", file, "--question", "topics:jobs", expect=1)
