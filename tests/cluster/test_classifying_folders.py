import shutil
from datetime import UTC, datetime

import pandas as pd
import pytest

from tests.cluster.test_files_and_parts import write
from tests.models.made_up import made_up
from training import streaming
from training.cluster import connecting
from training.cluster.results import held
from webapp.models import training

pytestmark = pytest.mark.database("sqlite")


@pytest.fixture
def classify(study, command, tmp_path):
    def run(*options, source="in", output="out", expect=0):
        return command(
            "classify", "study", tmp_path / source, "-o", tmp_path / output, *options, expect=expect
        )

    return run


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_each_file_gets_what_it_would_get_alone_however_it_is_cut(classify, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "PART_ROWS", 4)
    texts, noon = made_up(9)[0], datetime(2024, 5, 1, 12, tzinfo=UTC)
    files = {
        "a": {"id": range(9), "text": ["Ada &amp; Co", *texts[2:], " &lt;3\r\n"], "created_at": [noon] * 9},
        "b": {"Tweet": [None, *texts[1:]], "user": [{"name": "x"}] * 9, "Candidate": ["bo", "", "none"] * 3},
        "c": {"full_text": texts, "date": ["01/02/2024"] * 8 + ["13/02/2024"], "quoted_text": texts[::-1]},
    }
    for name, columns in files.items():
        write(tmp_path / f"in/{name}.parquet", **columns)
    write(tmp_path / "in/empty.parquet", text=[])
    assert "27 rows" in classify()
    for name in files:
        classify(source=f"in/{name}.parquet", output="alone.parquet")
        alone, found = (pd.read_parquet(tmp_path / each) for each in ("alone.parquet", f"out/{name}.parquet"))
        pd.testing.assert_frame_equal(found, alone)
    everything = pd.read_parquet(tmp_path / "out")
    assert list(everything.text[[0, 8]]) == ["Ada & Co", "<3"]
    assert list(everything.target[[0, 9]]) == ["Ada", "Bo"]
    assert everything.time[18] == datetime(2024, 2, 1, tzinfo=UTC)


def test_subfolders_give_regions_and_days_and_the_results_read_as_one_table(classify, tmp_path):
    write(tmp_path / "in/region=north/date=2024-05-01/0_0", text=["zorp"])
    write(tmp_path / "in/region=south/date=2024-05-02/0_0", text=["grax"], postdate=["2024-05-02T09:00:00Z"])
    classify()
    found = pd.read_parquet(tmp_path / "out")
    assert list(found.region + " " + found.label) == ["north positive", "south negative"]
    assert list(found.time.dt.strftime("%d %H")) == ["01 00", "02 09"]


def test_only_what_changed_is_done_again_and_nothing_else_is_touched(classify, study, tmp_path):
    for name in ("a", "b", "old/c"):
        write(tmp_path / f"in/{name}.parquet", text=["zorp"])
    assert "3 written, 0 up to date" in classify()
    assert "0 written, 3 up to date" in classify()

    out = tmp_path / "out"
    write(out / "mine.parquet")
    shutil.copy(out / "old/c.parquet", out / "kept.parquet")
    (out / ".tagvote.partial").write_text("left by a kill")
    shutil.rmtree(tmp_path / "in/old")
    write(tmp_path / "in/b.parquet", text=["grax", "grax"])
    write(tmp_path / "in/d.parquet", text=["telk"])
    assert "3 rows to" in (said := classify()) and "2 written, 1 up to date, 1 removed" in said
    assert names_in(out) == [f"{name}.parquet" for name in ("a", "b", "d", "kept", "mine")]
    assert list(pd.read_parquet(out / "b.parquet").label) == ["negative"] * 2

    (out / "a.parquet").unlink()
    assert "1 written" in classify()
    assert "3 written" in classify("--target", "")
    training.train_now(study, "chile-nb")
    assert "3 written" in classify("--target", "")


def test_a_file_that_cannot_be_read_is_named_keeps_its_result_and_stops_no_other(classify, tmp_path):
    write(tmp_path / "in/a.parquet", text=["zorp"])
    classify()
    before = (tmp_path / "out/a.parquet").read_bytes()
    (tmp_path / "in/a.parquet").write_bytes(b"PAR1 and no more")
    write(tmp_path / "in/b.parquet", likes=[1], shares=[2])
    write(tmp_path / "in/c.parquet", text=["grax"])
    said = classify(expect=1)
    assert "a.parquet is a damaged" in said and "b.parquet" in said and "1 written" in said
    assert names_in(tmp_path / "out") == ["a.parquet", "c.parquet"]
    assert (tmp_path / "out/a.parquet").read_bytes() == before


def test_nothing_is_lost_by_naming_the_wrong_folder(classify, tmp_path):
    write(tmp_path / "in/a.parquet", text=["zorp"])
    write(tmp_path / "other/a.parquet", text=["grax"])
    (tmp_path / "empty").mkdir()
    classify()
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.parquet")}
    for cause, folders in {
        "holds no Parquet files": {"source": "empty"},
        "results of another folder": {"source": "other"},
        "would be overwritten. Move it": {"output": "other"},
        "also an input": {"output": "in"},
        "one inside the other": {"output": "in/results"},
        "Name a folder": {"output": "out.csv"},
        "is a file": {"output": "other/a.parquet"},
        "is a folder": {"source": "in/a.parquet"},
    }.items():
        assert cause in classify(**folders, expect=1)
    with held(tmp_path / "out", tmp_path / "in"):
        assert "Another run" in classify(expect=1)
    (tmp_path / "in/latest").symlink_to("../out")
    assert "latest/a.parquet is a link into" in classify(expect=1)
    (tmp_path / "in/latest").unlink()
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.parquet")} == before


def test_without_dask_one_process_does_it_all_unless_a_cluster_is_asked_for(classify, tmp_path, monkeypatch):
    monkeypatch.setattr(connecting, "is_installed", lambda: False)
    monkeypatch.setattr(streaming, "_WORTH_A_CLUSTER", 1)
    write(tmp_path / "in/a.parquet", text=["zorp"] * 5)
    assert ".[dask]" in classify("--workers", 2, expect=1)
    assert "5 rows" in classify()
    assert "5 rows" in classify(source="in/a.parquet", output="out.csv")
