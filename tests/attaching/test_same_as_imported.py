"""An attached folder has the counts that importing it gives."""

import pandas as pd
import pytest

from tests.support.folders import label, posts, race, rows, sizes
from webapp.attaching import describing
from webapp.corpus import corpus
from webapp.estimates import estimates
from webapp.models import training
from webapp.regions import regions
from webapp.runner import execution


@pytest.fixture
def pair(site):
    return [race(site, name, time_zone="America/Santiago") for name in ("attached", "imported")]


def assert_same_sizes(attached, imported, periods=("all", "day")):
    for period in periods:
        for every_post in (False, True):
            assert sizes(attached, period, every_post=every_post) == sizes(
                imported, period, every_post=every_post
            )


def test_every_period_region_and_counting_has_the_imported_sizes(pair, folder, monkeypatch):
    monkeypatch.setattr("training.folders.ledgers.BUCKET_ROWS", 700)
    table = posts()
    table.loc[::50, "time"], table.loc[7, "text"], table.loc[8, "text"] = None, " ", "[deleted]"
    folder.write("a.parquet", table[:900], row_group_size=200)
    folder.write("deeper/b.parquet", table[800:])
    folder.write("empty.parquet", table[:0])
    before = {path: path.stat().st_mtime_ns for path in folder.path.rglob("*")}
    for project in pair:
        estimates.save_choices(project, None, ["Ada", "Bo"], False, "2031-03-04,2031-03-11")
    folder.attach(pair[0])
    account = folder.import_into(pair[1])

    assert_same_sizes(*pair, ("all", "hour", "day", "week", "half-month", "month", "own"))
    assert sizes(pair[0], race=["Bo"]) == sizes(pair[1], race=["Bo"])
    facts = describing.describe(pair[0], True)
    counted = ("rows", "posts", "repeated", "rejected", "notices")
    assert [facts[name] for name in counted] == [account[name] for name in counted] == [1600, 1498, 100, 1, 1]
    assert corpus.live_items(pair[0]) < corpus.live_items(pair[1]) / 2
    assert {path: path.stat().st_mtime_ns for path in folder.path.rglob("*")} == before


def test_options_a_target_column_and_files_without_ids_are_read_as_an_import_reads_them(site, folder):
    table = posts(600).drop(columns="id").rename(columns={"text": "said", "region": "state"})
    table["time"] = table["time"].dt.strftime("%d/%m/%Y %H:%M")
    table["who"], table["lang"] = ["Cy", "di", "DI", "none"] * 150, ["en", "en", "de"] * 200
    table.loc[0, "who"] = "Rare"
    folder.write("a.parquet", table)
    folder.write("the same again.parquet", table)
    options = {"text": "said", "region": "state", "target": "who", "language": "en", "time_zone": "+05:30"}
    attached, imported = site.project("attached"), site.project("imported")
    folder.attach(attached, size=100, **options)
    folder.import_into(imported, **options)
    assert_same_sizes(attached, imported)
    assert folder.refresh(attached)["read"] == 0


def test_a_cut_retweet_joins_its_original_in_a_later_file(pair, folder):
    whole = (
        "A long made-up tweet that goes on and on about the plans for the harbour, and in the end names Ada"
    )
    table = posts(400)
    table.loc[:29, "text"] = f"RT @somebody: {whole[:80]}…"
    folder.write("a.parquet", table)
    folder.attach(pair[0], size=100)
    folder.write("b.parquet", pd.concat([posts(50, 400), posts(1, 450).assign(text=whole)]))
    folder.refresh(pair[0])
    assert "joined their original: 30" in str(folder.import_into(pair[1])["notes"])
    assert_same_sizes(*pair)


def test_region_aliases_exclusions_and_erasures_hold_for_the_whole_folder(pair, folder):
    table = posts(900)
    table.loc[::9, "author"] = "@Flooder"
    folder.write("a.parquet", table)
    folder.attach(pair[0])
    folder.import_into(pair[1])
    for project in pair:
        regions.save(project, None, "Elsewhere", ["east", "sou*"])
        execution.run_now("place", project)
        for typed in (
            {"authors": ["user0"]},
            {"where": ["platform=X", "region!=north"], "from": "2031-03-10"},
            {"search": "tweet 11"},
        ):
            execution.run_now("exclude", project, typed=typed, undo=False)
        execution.run_now("erase", project, authors=["flooder"])
    assert_same_sizes(*pair)
    assert {region for _, region, _, _ in sizes(pair[0])} == {None, "Elsewhere", "North"}
    assert describing.describe(pair[0], True)["filters"]["erased on request"] == 100


def test_posts_and_texts_that_were_also_imported_count_once(pair, folder, load):
    table, others = posts(900), posts(200, 5000)
    folder.write("a.parquet", table)
    for project in pair:
        load(project, pd.concat([table[:150], others[:100]]).to_csv(index=False))
    folder.attach(pair[0])
    folder.import_into(pair[1])
    for project in pair:
        load(project, pd.concat([table[700:], others[100:]]).to_csv(index=False))
    assert_same_sizes(*pair)


def test_the_models_counts_and_the_corrected_figures_cover_every_post(site, pair, folder):
    folder.write("a.parquet", table := posts(3000))
    attached = pair[0]
    folder.attach(attached, size=500)
    label(site, attached, 150)
    texts = table["text"].str.removeprefix("RT @somebody: ")
    for is_scored in (False, True):
        if is_scored:
            training.train_now(attached)
        for every_post in (False, True):
            counted = texts if every_post else texts.drop_duplicates()
            for target in ("Ada", "Bo"):
                truth = counted[counted.str.contains(target)].str.contains("splendid").mean()
                row = rows(attached, every_post=every_post)[None, None, None, target]
                assert row["low"] < truth < row["high"]
                # The model is never wrong about these texts.
                assert row["counted_model"] == (pytest.approx(truth) if is_scored else None)
                assert every_post or (row["high"] - row["low"] < 0.12) == is_scored
    assert all(0 < row["trend"] < 1 for row in rows(attached, "week", regions=False).values())
