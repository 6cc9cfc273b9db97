"""What a collector stores, moves into the corpus and erases again."""

from contextlib import suppress
from functools import partial

import numpy as np
import orjson
import pytest
from sqlalchemy import event

from labeling.collecting.events import Batch, Gap
from tests.imports.test_importing import count, items
from tests.support.collecting import bring, give, idle_collector, is_stored, post, shown, texts
from training.text.encoder import SentenceEncoder
from webapp.collecting import collectors, deletions, following, foreground, inbox, moving
from webapp.corpus import gaps, import_records
from webapp.db import blobs
from webapp.db.database import db
from webapp.db.tables.corpus import Item
from webapp.db.tables.labelling import Vote
from webapp.estimates import stored_estimates
from webapp.exclusions import erased, exclusions
from webapp.imports import importing
from webapp.models import models
from webapp.projects import projects
from webapp.runner import execution, job_queue, worker
from webapp.runner.registry import Cancelled
from webapp.settings import status
from webapp.targets import targets

on_sqlite = pytest.mark.database("sqlite")


@pytest.fixture
def project(site):
    return site.project(votes="1", repeat_share=0)


@pytest.fixture
def collector(project):
    return idle_collector(project)


def test_batches_join_the_corpus_once_as_one_import_with_their_targets(site, project, collector):
    targets.save(project, None, "Vega", [])
    many = [post(number, f"Vega &amp; plan {number}") for number in range(450)]
    bring(project, collector, Batch({"at": 1}, many, seen=900))
    assert give(project, collector, Batch({"at": 2}, [*many[:5], post(450, "Vega again")], seen=6))[0][1] == {
        "at": 1
    }
    assert [shown(project)[name] for name in ("events", "posts", "waiting")] == [906, 451, 1]
    foreground.catch_up(project)
    assert texts() == sorted(["Vega again", *(each["text"] for each in many)])
    assert set(items(project, "target", "author")) == {("Vega", "ana")}
    assert [(each.name, each.account["posts"]) for each in import_records.listed(project)] == [
        ("Bluesky", 451)
    ]
    assert site.label(site.member(project, "annotator"), "neutral", 3) == 3

    projects.purge(project.id)
    assert not is_stored("vega")


@on_sqlite
def test_a_retweet_that_was_cut_short_shares_its_originals_item(project, collector):
    whole = "Vega kept her word on the buses, on the schools and on the new bridge over the river this year"
    bring(project, collector, Batch({}, [post(1, whole)]))
    bring(project, collector, Batch({}, [post(2, f"RT @ana: {whole[:80]}…", "ben")]))
    assert len(texts()) == 2 and count(Item) == 1


def test_a_deleted_post_leaves_everything_but_other_peoples_copies_and_the_votes(
    site, project, collector, tmp_path
):
    posts = [
        post(1, "Zanzibar is secret"),
        post(2, "GOOD morning http://t.co/zanzibar"),
        post(3, "good morning", "ben"),
        post(4, "Zanzibar is secret", "cy", retweet_of="post-1"),
        post(5, "Really?", "di", context="Zanzibar is secret"),
        post(6, "Zanzibar, says a closed account", "ed"),
        post(7, "Ana stays"),
    ]
    bring(project, collector, Batch({}, posts))
    votes = site.label(site.member(project, "annotator"), "positive")
    stored_estimates.current(project)
    give(project, collector, Batch({}, [late := post(8, "Zanzibar in the inbox")]))
    give(
        project,
        collector,
        Batch({}, deleted=["post-1", "post-2", "post-8", "another's"], gone=["id-ed", "id-x"]),
    )
    assert (shown(project)["deleted"], shown(project)["waiting"]) == (4, 0)
    foreground.catch_up(project)

    assert sorted(items(project, "text", "context", "label")) == [
        ("Ana stays", None, "positive"),
        ("Really?", "[erased]", "positive"),
        ("good morning", None, "positive"),
    ]
    assert not is_stored("zanzibar") and count(Vote) == votes
    assert stored_estimates.current(project).summary["items"] == 3

    # Neither a replay nor a file brings them back, and their authors may go on posting.
    bring(project, collector, Batch({}, [*posts, late, post(9, "Ed is back", "ed")]))
    (tmp_path / "again.jsonl").write_bytes(b"\n".join(map(orjson.dumps, [*posts, late])))
    importing.import_files(project, [tmp_path / "again.jsonl"])
    assert not is_stored("zanzibar") and texts() == ["Ana stays", "Ed is back", "Really?", "good morning"]
    bring(project, collector, Batch({}, deleted=["post-9"]))
    assert [(row["status"], row["posts"]) for row in exclusions.listed(project)] == [("erased", 5)]


@on_sqlite
def test_a_deleted_post_loses_its_vectors_and_the_others_keep_theirs(project, collector, monkeypatch):
    monkeypatch.setattr(SentenceEncoder, "_run", lambda _, texts: np.ones((len(texts), 2), np.float16))
    posts = [post(1, "Zanzibar"), post(2, "Stays &amp; http://t.co/x", context="Quoted")]
    bring(project, collector, Batch({}, [*posts, post(3, "Really?", context="Zanzibar\n\nis far")]))
    kept, gone = ["Stays &", "Quoted", "Really?"], ["Zanzibar", "Zanzibar\n\nis far"]
    (earlier := SentenceEncoder("made-up")).encode([*kept, *gone])
    blobs.put(project.id, models.VECTORS, earlier.memory())

    bring(project, collector, Batch({}, deleted=["post-1"]))
    (later := SentenceEncoder("made-up")).remember(blobs.get(project.id, models.VECTORS))
    later.encode(kept)
    assert later.computed == 0
    later.encode(gone)
    assert later.computed == len(gone)


def test_a_deletion_in_a_file_that_is_read_first_holds_for_the_post(project, tmp_path):
    collector = idle_collector(project, "folder", path=str(tmp_path))
    notices = Batch({}, deleted=["post-1", "post-9"])
    bring(project, collector, notices, notices, Batch({}, [post(1, "Zanzibar"), post(2, "Stays")]))
    assert texts() == ["Stays"] and not is_stored("zanzibar")


def test_an_edit_replaces_the_earlier_text_even_when_it_is_undone(site, project, collector):
    def edit(text):
        return Batch({}, [post(1, text)], replaced=["post-1"])

    bring(project, collector, Batch({}, [post(1, "Zanzibar first")]))
    give(project, collector, edit("Second"))
    execution.run_now(moving.JOB, project)
    assert texts() == ["Zanzibar first"]  # never both
    foreground.catch_up(project)
    assert texts() == ["Second"] and not is_stored("zanzibar")
    bring(project, collector, Batch({}, [post(1, "Zanzibar first")]))
    assert texts() == ["Second"]
    bring(project, collector, edit("Zanzibar first"))
    site.label(site.member(project, "annotator"), "negative")
    bring(project, collector, edit("Zanzibar FIRST http://example.org"))
    assert items(project, "text", "label") == [("Zanzibar FIRST http://example.org", "negative")]
    assert (shown(project)["posts"], shown(project)["edited"]) == (1, 2)
    bring(project, collector, Batch({}, replaced=["post-1"]))  # The new text does not pass the filter.
    assert texts() == [] and not is_stored("zanzibar")


@on_sqlite
def test_a_post_that_is_deleted_while_it_is_being_moved_is_erased(project, collector):
    give(project, collector, Batch({}, [post(1, "Zanzibar"), post(2, "Stays")]))
    moving.move(project, lambda *_: give(project, collector, Batch({}, deleted=["post-1"])))
    foreground.catch_up(project)
    assert texts() == ["Stays"]


@on_sqlite
@pytest.mark.parametrize("step", ["authors.removal.delete_posts", "corpus.column_cache.outdate"])
def test_an_interrupted_erasure_is_finished(project, collector, monkeypatch, step):
    bring(project, collector, Batch({}, [post(1, "Zanzibar"), post(2, "Stays")]))
    give(project, collector, Batch({}, deleted=["post-1"]))
    with monkeypatch.context() as dying, pytest.raises(ZeroDivisionError):
        dying.setattr(f"webapp.{step}", lambda *_: 1 / 0)
        foreground.catch_up(project)
    foreground.catch_up(project)
    assert not is_stored("zanzibar") and projects.by_id(project.id).posts_revision == 1


def test_a_move_that_stops_after_publishing_adds_nothing_twice(project, collector, monkeypatch):
    give(project, collector, Batch({}, [post(1, "One"), post(2, "Two")]))
    with monkeypatch.context() as dying, pytest.raises(ZeroDivisionError):
        dying.setattr(moving, "_reword", lambda *_: 1 / 0)
        foreground.catch_up(project)
    assert texts() == ["One", "Two"] and shown(project)["waiting"] == 2
    bring(project, collector, Batch({}, [post(3, "Three")]))
    assert texts() == ["One", "Three", "Two"] and len(inbox.Held(collector.id).ids_after("", 9)) == 3


@on_sqlite
def test_a_post_that_stayed_for_its_votes_when_its_import_was_taken_back_is_erased(site, project, collector):
    bring(project, collector, Batch({}, [post(1, "Zanzibar")]))
    site.label(site.member(project, "annotator"), "neutral")
    execution.run_now("take-back", project, import_id=import_records.listed(project)[0].id)
    assert is_stored("zanzibar")
    bring(project, collector, Batch({}, [post(2, "It goes on")], deleted=["post-1"]))
    assert not is_stored("zanzibar") and texts() == ["It goes on"]


@on_sqlite
def test_the_hashes_of_many_erasures_are_merged_without_loss(project, collector, monkeypatch, load):
    monkeypatch.setattr(erased, "_MOST_BLOBS", 2)
    for number in range(4):
        bring(project, collector, Batch({}, [post(number, "Gone")]), Batch({}, deleted=[f"post-{number}"]))
    assert load(project, "id,text\n" + "".join(f"post-{number},Gone\n" for number in range(5)))["posts"] == 1


@on_sqlite
def test_a_post_that_the_importer_refuses_holds_nothing_up(project, collector):
    bring(project, collector, Batch({}, [post(1, "[deleted]")]))
    assert shown(project)["waiting"] == 0 and not import_records.listed(project)


def test_held_posts_are_those_that_stand_in_the_inbox_or_the_corpus(project, collector, load):
    load(project, "id,text\npost-0,Text 0\n")
    bring(project, collector, Batch({}, [post(number, f"Text {number}") for number in range(3)]))
    give(project, collector, Batch({}, [post(3, "Text 3")], deleted=["post-1"]))
    held, found = inbox.Held(collector.id), [""]
    while page := held.ids_after(found[-1], 2):
        found += page
    assert sorted(found[1:]) == ["post-0", "post-2", "post-3"]
    assert held.texts(["post-1", "post-2", "post-3", "other"]) == {"post-2": "Text 2", "post-3": "Text 3"}


@on_sqlite
def test_batches_that_change_nothing_are_hardly_ever_written(project, collector, monkeypatch):
    commits = []
    event.listen(db.engine, "commit", commits.append)
    with monkeypatch.context() as frozen:
        frozen.setattr(following.time, "monotonic", lambda: 1000.0)
        give(
            project,
            collector,
            *(Batch({"at": n}, deleted=[f"other-{n}"], gone=["id-x"], seen=9) for n in range(50)),
        )
    assert len(commits) == 1


@on_sqlite
def test_the_filter_follows_the_aliases_and_never_becomes_the_whole_network(project):
    targets.save(project, None, "Vega", [])
    collector = idle_collector(project, keywords="")
    steps = [Batch({"at": 1}, [post(1, "Vega")]), partial(targets.save, project, None, "Vega", ["ada"])]
    opened = give(project, collector, *steps, Batch({"at": 2}, [post(2, "Vega!")]), Batch({"at": 3}))
    assert [(wanted.words, wanted.languages, cursor) for wanted, cursor in opened] == [
        (("Vega",), ("en",), None),
        (("Vega", "ada"), ("en",), {"at": 2}),
    ]
    execution.execute(targets.request_removal(project, "Vega"))
    assert "nothing to look for" in waits(project, collector)


def waits(project, collector):
    """The trouble of a collector that does not open its feed."""

    def stop(*_):
        raise Cancelled

    with suppress(Cancelled):
        following.follow(project.id, collector.id, stop)
    return collectors.numbered(project, collector.id).trouble


@on_sqlite
def test_it_waits_at_a_full_inbox_or_disk_and_keeps_its_place(project, collector, monkeypatch):
    give(project, collector, Batch({"at": 1}, [post(1, "One"), post(2, "Two")]))
    monkeypatch.setattr(following, "MAX_WAITING", 2)
    assert "yet to enter" in waits(project, collector)
    foreground.catch_up(project)
    with monkeypatch.context() as full:
        full.setattr(following, "LEAST_FREE_BYTES", 1 << 60)
        assert "disk" in waits(project, collector)
    assert give(project, collector, Batch({"at": 2}))[0][1] == {"at": 1}
    assert collectors.numbered(project, collector.id).trouble is None


def test_a_full_project_takes_only_deletions_and_edits_and_records_a_gap(project, collector, monkeypatch):
    bring(project, collector, Batch({}, [post(1, "One"), post(2, "Two")], gaps=[Gap(5, 9, "Made up")]))
    monkeypatch.setattr(following, "MAX_POSTS", 2)
    late = Batch({}, [post(2, "Two, edited"), post(3, "Three")], deleted=["post-1"], replaced=["post-2"])
    bring(project, collector, late, Batch({}, gaps=[Gap(7, 12, "Made up")]))
    assert texts() == ["Two, edited"]
    first, second = gaps.of(project)
    assert (first.start, first.end) == (5, 12) and "takes no more" in second.reason


@on_sqlite
@pytest.mark.parametrize("how", ["pause", "remove", "archive", "delete"])
def test_it_stops(project, collector, how):
    stop = {
        "pause": partial(collectors.pause, project, None, collector),
        "remove": partial(collectors.remove, project, None, collector),
        "archive": partial(status.set_archived, project, None, True),
        "delete": partial(status.delete, project, "study"),
    }[how]
    give(project, collector, stop, Batch({}), Batch({}, [post(1, "Too late")]))
    worker.make_round()
    assert not is_stored("too late") and not job_queue.active(kind=collectors.JOB)


@on_sqlite
def test_moving_and_erasing_rest_but_a_backlog_does_not_wait(project, collector, monkeypatch):
    own = [collector]
    assert not moving.is_due(project, own) and not deletions.is_due(project, own)
    give(project, collector, Batch({}, [post(1, "One"), post(2, "Two")]), Batch({}, deleted=["post-1"]))
    assert moving.is_due(project, own) and deletions.is_due(project, own)
    foreground.catch_up(project)
    give(project, collector, Batch({}, [post(3, "Three"), post(4, "Four")], deleted=["post-2"]))
    later = job_queue.time.time() + 30
    monkeypatch.setattr(job_queue.time, "time", lambda: later)
    assert not moving.is_due(project, own) and not deletions.is_due(project, own)
    monkeypatch.setattr(moving, "AT_ONCE", 1)
    assert moving.is_due(project, own)
    foreground.catch_up(project)
    assert texts() == ["Four", "Three"]
