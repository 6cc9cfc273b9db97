import csv
import gzip
import io
import json
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labeling.collecting import folder, listing, pieces
from labeling.collecting.filters import Filter
from labeling.collecting.settings import Folder


def tweets(*numbers):
    """Lines as twarc writes them from a stream."""
    made = (
        {
            "id": str(n),
            "text": f"Vega {n}",
            "author_id": "7",
            "lang": "es",
            "created_at": "2026-05-01T12:00:00Z",
        }
        for n in numbers
    )
    return "".join(json.dumps({"data": each, "__twarc": {}}) + "\n" for each in made).encode()


def vega(*numbers):
    return sorted(f"Vega {number}" for number in numbers)


def append(path, data, age=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(data)
    if age:
        os.utime(path, (time.time() - age,) * 2)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "posts").mkdir()
    return tmp_path / "posts"


@pytest.fixture
def read(collector, root, monkeypatch):
    """Starts the feed from its stored cursor, and gives all texts once it has looked through the folder."""
    looks = []
    changed_files = listing.Listing.changed_files
    monkeypatch.setattr(
        listing.Listing, "changed_files", lambda self: looks.append(self) or changed_files(self)
    )
    monkeypatch.setattr(listing, "SETTLE_SECONDS", 0.02)
    monkeypatch.setattr(folder, "LOOK_SECONDS", 0)
    monkeypatch.setattr(folder, "REST", 0)

    def read(wanted=None, path=root, **options):
        earlier = set(looks)
        collector.start(Folder(str(path), options), wanted)
        collector.until(lambda: sum(each not in earlier for each in looks) > 1)
        return collector.all_texts

    return read


def test_a_growing_file_gives_its_whole_lines_while_the_feed_runs(read, root, collector):
    data = tweets(1, 2, 3)
    append(root / "stream.jsonl", data[:-20])
    assert read() == vega(1, 2)
    append(root / "stream.jsonl", data[-20:-1])
    collector.until_it_has(*vega(1, 2, 3))
    append(root / "stream.jsonl", b"\n{damaged\n" + tweets(4))
    collector.until_it_has(*vega(1, 2, 3, 4))
    assert collector.seen == 4 and "Rows of stream.jsonl were left out: 1." in collector.trouble


@settings(max_examples=8)
@given(
    st.lists(st.text('ab ,;"\né', max_size=8), min_size=1, max_size=6),
    st.lists(st.integers(0, 200), max_size=3),
    st.sampled_from(",;\t"),
)
def test_a_table_gives_the_same_rows_wherever_its_writing_pauses(read, collector, endings, pauses, separator):
    texts = [f"Vega {number} {ending}." for number, ending in enumerate(endings)]
    csv.writer(table := io.StringIO(), delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    data = table.getvalue().encode("utf-8-sig")
    collector.posts, collector.cursor = {}, None
    with TemporaryDirectory() as path:
        for start, end in zip([0, *sorted(pauses)], [*sorted(pauses), None], strict=True):
            append(Path(path, "posts.csv"), data[start:end])
            assert set(read(path=path)) <= set(texts)
        collector.stop()
    assert collector.all_texts == texts


def test_a_last_row_without_a_line_break_waits_and_is_replaced_if_it_goes_on(read, root, collector):
    collector.allows_repeats = True  # The second file begins as the first.
    append(root / "a.csv", b"text,user\nVega 1,ana\nVega")
    assert read() == ["Vega 1"]
    append(root / "a.csv", b"", age=100)
    assert read() == read() == ["Vega", "Vega 1"]
    append(root / "b.csv", b"text,user\nVega 1,ana\nVera 2,eva\n")
    assert read() == ["Vega", "Vega 1", "Vera 2"]
    append(root / "a.csv", b" 3,luis\n")
    assert read() == ["Vega 1", "Vega 3", "Vera 2"]


def test_rotating_renaming_and_compressing_read_nothing_twice(read, root, collector):
    append(root / "stream.jsonl", tweets(*range(400)))
    read()
    append(root / "stream.jsonl", tweets(400))
    (root / "stream.jsonl").rename(root / "stream.jsonl.1")
    append(root / "stream.jsonl", tweets(401))
    assert read() == vega(*range(402))
    packed = gzip.compress((root / "stream.jsonl.1").read_bytes() + tweets(402))
    append(root / "old" / "stream.jsonl.2.gz", packed[: len(packed) * 4 // 5])
    assert read() == vega(*range(402))
    append(root / "old" / "stream.jsonl.2.gz", packed[len(packed) * 4 // 5 :])
    assert read() == vega(*range(403)) and collector.seen == 403 and not collector.troubles


def test_json_without_line_feeds_is_read_or_named(read, root, collector):
    append(root / "mac.jsonl", tweets(1, 2).replace(b"\n", b"\r"), age=100)
    append(root / "cut.json", tweets(3)[:-9], age=100)
    assert read() == vega(1, 2) and "cut.json were left out" in collector.trouble


def test_a_rewritten_file_is_read_from_its_start(read, root):
    append(root / "latest.jsonl", tweets(1, 2))
    read()
    (root / "latest.jsonl").write_bytes(tweets(3, 4, 5))
    assert read() == vega(1, 2, 3, 4, 5)


def test_half_written_files_wait_and_are_named_only_if_they_stay_so(read, root, collector):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"id": [1], "text": ["Vega 1"]}), whole := io.BytesIO())
    packed = gzip.compress(tweets(2, 3) + b'{"data": {"te', 0)
    append(root / "a.parquet", whole.getvalue()[:-9], age=10)
    append(root / "b.jsonl.gz", packed[:-12])
    assert read() == vega(2, 3) and not collector.troubles
    append(root / "a.parquet", b"", age=100)
    append(root / "b.jsonl.gz", b"", age=100)
    read()
    assert "a.parquet is a damaged or incomplete" in collector.trouble and "1 more" in collector.trouble
    append(root / "a.parquet", whole.getvalue()[-9:], age=10)
    append(root / "b.jsonl.gz", packed[-12:])
    assert read() == vega(1, 2, 3) and collector.trouble is None
    (root / "a.parquet").rename(root / "c.parquet")
    assert read() == vega(1, 2, 3)


def test_a_kill_within_a_file_goes_on_from_there(read, root, collector, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 300)
    monkeypatch.setattr("labeling.corpus.formats.json_records.BATCH_ROWS", 2)
    append(root / "lines.jsonl", tweets(*range(5)))
    append(root / "array.json", json.dumps([{"text": f"Vega {n}"} for n in range(5, 10)]).encode(), age=10)
    while (before := collector.seen) < 10:
        collector.start(Folder(str(root))).until(lambda n=before: collector.seen > n)
        assert collector.seen - before <= 2
    assert read() == vega(*range(10))


def test_hidden_temporary_and_linked_files_are_left_alone(read, root, tmp_path, collector):
    for name in (".a.jsonl", "a.jsonl.tmp", "a.jsonl.part", "_temporary/a.jsonl", "twarc.log", "README.txt"):
        append(root / name, tweets(1), age=100)
    append(tmp_path / "private" / "a.jsonl", tweets(2))
    (root / "link.jsonl").symlink_to(tmp_path / "private" / "a.jsonl")
    (root / "link").symlink_to(tmp_path / "private")
    os.mkfifo(root / "pipe.jsonl")
    append(root / "2026" / "05" / os.fsdecode(b"d\xeda.jsonl"), tweets(3))
    assert read() == vega(3) and not collector.troubles


def test_a_bad_file_blocks_no_other_and_is_read_once_its_column_is_named(read, root, collector):
    append(root / "a.csv", b"x,y\nVega 1,Ruiz 1\n", age=100)
    append(root / "notes.txt", b"Ask about the keywords.\n", age=90)
    time.sleep(0.03)
    append(root / "b.jsonl", tweets(2))
    assert read() == vega(2) and "No column of a.csv looks like the text" in collector.trouble
    assert read(text="x") == vega(1, 2) and "notes.txt is plain text" in collector.trouble


def test_old_files_are_found_when_their_folder_is_moved_in(read, root, tmp_path):
    append(tmp_path / "earlier" / "deep" / "a.jsonl", tweets(1), age=1000)
    time.sleep(0.02)
    append(root / "b.jsonl", tweets(2))
    time.sleep(0.03)
    read()
    (tmp_path / "earlier").rename(root / "earlier")
    assert read() == read() == vega(1, 2)


def test_the_cursor_does_not_grow_with_the_files_and_survives_a_missing_disk(
    read, root, collector, monkeypatch
):
    monkeypatch.setattr(folder, "BOOKMARKS", 3)
    for number in range(20):
        append(root / f"{number}.jsonl", tweets(number))
    time.sleep(0.03)
    assert read() == vega(*range(20)) and len(json.dumps(collector.cursor)) < 400
    collector.stop()
    away = root.rename(root.with_name("away"))
    read()
    assert "cannot be read: No such file" in collector.trouble
    away.rename(root)
    assert read() == vega(*range(20)) and collector.seen == 20


def test_a_streams_deletions_reach_the_posts_of_earlier_files(read, root):
    append(root / "a.jsonl", tweets(1, 2, 3))
    read()
    append(root / "b.jsonl", b'{"delete": {"status": {"id_str": "1"}}}\n')
    append(root / "c.jsonl", b'{"data": {"delete": {"tweet": {"id": "2"}}}}\n')
    assert read() == vega(3)


def test_the_filter_applies_and_the_importer_gets_every_column(read, root, collector, imported):
    rows = ["id;tweet_id;text;lang;date;user;region;likes", "1;11;Vega sí;es-MX;2026-05-01 12:00;ana;Sur;3"]
    rows += ["2;12;Vega yes;en;2026-05-01 12:00;bo;;", "3;13;Llueve;es;2026-05-01 12:00;eva;;", ""]
    append(root / "a.csv", "\r\n".join(rows).encode("utf-16"), age=10)
    assert read(Filter(("vega",), ("es",)), time_zone="-06:00") == ["Vega sí"]
    (row,) = imported(collector.posts.values())
    assert (row.id, str(row.time), row.author, row.region) == (
        "11",
        "2026-05-01 18:00:00+00:00",
        "ana",
        "Sur",
    )
    assert (collector.posts["11"]["likes"], collector.posts["11"]["id in the file"]) == ("3", "1")


def test_a_language_alone_cannot_filter_a_file_that_has_none(read, root, collector):
    append(root / "a.csv", b"id,text\n1,Vega\n", age=100)
    assert read(Filter(languages=("es",))) == [] and 'no "lang" column' in collector.trouble


def test_a_growing_table_whose_dates_are_ambiguous_waits_and_says_so_at_once(read, root, collector):
    append(root / "a.csv", b"id,date,text,author_id\n1,01/02/2026,Vega 1,77\n")
    assert read() == [] and "a.csv: " in collector.trouble and "dates=day-first" in collector.trouble
    assert read(dates="day-first") == vega(1) and collector.trouble is None
    assert (collector.posts["1"]["time"], collector.posts["1"]["author_id"]) == (1_769_904_000, "77")
