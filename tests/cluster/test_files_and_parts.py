import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeling.corpus.formats.parquet import cells_of
from labeling.corpus.rows import as_texts
from labeling.errors import InputError
from training.cluster import parts
from training.cluster.files import parquet_files
from training.cluster.parts import batches, parts_of


def write(path, group=None, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns or {"n": [1]}), path, row_group_size=group)


def rows_of(part, *arguments):
    return [row for batch in batches(part, *arguments) for row in batch.to_pylist()]


def test_a_folder_is_listed_as_spark_and_hive_leave_it(tmp_path):
    data = ["_k=1/a.parquet", "b.snappy.PARQUET", "day=1/000000_0"]
    for name in (*data, ".b.parquet", "_temporary/0/c.parquet", "d.parquet.tmp", "_metadata", "../out/e.pq"):
        write(tmp_path / "in" / name)
    for name in ("_SUCCESS", "README.md"):
        (tmp_path / "in" / name).write_text("not data")
    for name, goal in {"linked": "../out", "twice": "../out", "day=1/up": "..", "above": ".."}.items():
        (tmp_path / "in" / name).symlink_to(goal)
    assert [file.name for file in parquet_files(tmp_path / "in")] == [*data, "linked/e.pq"]


@pytest.mark.parametrize("log", ["_delta_log", "2024/_delta_log", ".hoodie", "t/metadata/v1.metadata.json"])
def test_a_table_that_keeps_deleted_rows_is_refused(tmp_path, log):
    (tmp_path / log).mkdir(parents=True)
    with pytest.raises(InputError, match="Delta, Hudi or Iceberg"):
        parquet_files(tmp_path)


def test_an_unfinished_file_may_vanish_while_the_folder_is_listed(tmp_path):
    (tmp_path / "a.parquet.tmp").symlink_to("gone")
    assert parquet_files(tmp_path) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such a name.")
def test_a_file_whose_name_is_in_another_encoding_is_named(tmp_path):
    (tmp_path / os.fsdecode(b"a\xf1o.parquet")).touch()
    with pytest.raises(InputError, match=r"a\ufffdo\.parquet is not in UTF-8"):
        parquet_files(tmp_path)


def test_subfolders_give_columns_that_the_file_lacks(tmp_path):
    write(tmp_path / "state=S%C3%A3o Paulo/n=7/party=__HIVE_DEFAULT_PARTITION__/a.parquet")
    (part,) = parts_of(parquet_files(tmp_path))
    assert rows_of(part) == [{"n": 1, "state": "São Paulo", "party": ""}]
    assert rows_of(part, ["state", "absent"]) == [{"state": "São Paulo"}]


@given(st.lists(st.integers(0, 30), max_size=5), st.integers(1, 25), st.integers(1, 12), st.randoms())
def test_parts_are_bounded_and_hold_every_row_once_in_whatever_order_they_are_read(
    groups, most, rows, random
):
    table = pa.table({"n": pa.array(range(sum(groups)), pa.int64())})
    with TemporaryDirectory() as folder:
        with pq.ParquetWriter(Path(folder, "a.parquet"), table.schema) as writer:
            for place, size in enumerate(groups):
                writer.write_table(table.slice(sum(groups[:place]), size))
        cut = parts_of(parquet_files(Path(folder)), most)
        read = {part: rows_of(part, None, rows) for part in random.sample(cut, len(cut))}
    assert [row["n"] for part in cut for row in read[part]] == list(range(sum(groups)))
    assert max(part.rows for part in cut) <= most
    assert [part.is_last for part in cut] == [False] * (len(cut) - 1) + [True]


def test_one_row_group_is_read_once_by_a_worker_that_gets_every_other_part(tmp_path, monkeypatch):
    write(tmp_path / "a.parquet", n=range(100))
    cut, opened, usual = parts_of(parquet_files(tmp_path), 10), [], parts._open
    monkeypatch.setattr(parts, "_open", lambda file: opened.append(file) or usual(file))
    assert [rows_of(part)[0]["n"] for part in cut[1::2]] == [10, 30, 50, 70, 90]
    assert len(opened) == 1


def test_long_texts_make_smaller_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_PART_BYTES", 10_000)
    write(tmp_path / "a.parquet", text=[f"{number:01000}" for number in range(100)])
    assert max(part.rows for part in parts_of(parquet_files(tmp_path))) <= 10


def test_a_file_that_is_damaged_or_changes_meanwhile_is_named(tmp_path):
    write(tmp_path / "a.parquet")
    (part,) = parts_of(parquet_files(tmp_path))
    os.truncate(tmp_path / "a.parquet", 20)
    with pytest.raises(InputError, match=r"a\.parquet was changed"):
        rows_of(part)
    with pytest.raises(InputError, match=r"a\.parquet is a damaged"):
        parts_of(parquet_files(tmp_path))


@given(
    st.lists(
        st.none() | st.integers(0, 2 * 10**9) | st.integers(0, 1000).map(lambda n: n * 10**6), max_size=4
    ),
    st.sampled_from([pa.int64(), *(pa.timestamp(u, z) for u in ("s", "ms", "ns") for z in (None, "UTC"))]),
)
def test_arrow_spells_numbers_and_times_as_python_does(values, kind):
    column = pa.array(values, kind)
    assert cells_of(pa.record_batch({"a": column}))["a"] == as_texts(column.to_pylist())
