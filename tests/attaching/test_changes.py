"""Files come and go, models change and things break. Little is done again, and nothing is lost."""

import shutil

import pytest

from labeling.errors import InputError
from tests.support.folders import label, posts, race, rows, sizes
from training.folders import ledgers
from webapp.attaching import attachments, describing, drawing
from webapp.corpus import authorship, corpus, import_records
from webapp.db.database import settings
from webapp.errors import Conflict, JobFailed
from webapp.estimates import estimates
from webapp.models import models, training
from webapp.operations import backups
from webapp.projects import projects, seeds
from webapp.runner import execution, job_queue
from webapp.runner.registry import Cancelled
from webapp.targets import targets


@pytest.fixture
def project(site, folder):
    folder.write("a.parquet", posts(600))
    folder.attach(project := race(site), size=200)
    return project


def facts(project):
    return describing.describe(project, True)


def covers(project):
    return estimates.choices_of(project).coverage(project)


@pytest.mark.database("sqlite")
def test_only_new_and_changed_files_are_read_and_removed_ones_drop_out(project, folder):
    alone, part = sizes(project, every_post=True), facts(project)["working_part"]
    drawn_alone = sizes(project, every_post=True, where=["platform=x"])
    assert folder.refresh(project)["read"] == 0
    folder.write("b.parquet", posts(600, 600))
    assert (folder.refresh(project)["read"], facts(project)["posts"]) == (1, 1200)
    grown = facts(project)["working_part"]
    assert grown["chance"] == part["chance"] and 1.5 < grown["texts"] / part["texts"] < 2.3
    assert len(import_records.listed(project)) == 1
    folder.write("b.parquet", posts(100, 600))
    assert (folder.refresh(project)["read"], facts(project)["posts"]) == (1, 700)
    (folder.path / "b.parquet").unlink()
    assert folder.refresh(project)["read"] == 0
    assert sizes(project, every_post=True) == alone
    assert sizes(project, every_post=True, where=["platform=x"]) == drawn_alone
    assert len(list(settings().ledgers(project.id).rglob("*.ledger"))) == 1


def test_a_run_that_is_cut_short_or_meets_a_bad_file_loses_nothing(project, folder, monkeypatch):
    before = sizes(project)
    for number in (1, 2):
        folder.write(f"more-{number}.parquet", posts(100, 600 * number))
    (folder.path / "bad.parquet").write_bytes((folder.path / "a.parquet").read_bytes()[:900])
    with pytest.raises(InputError, match=r"bad\.parquet is a damaged or incomplete Parquet file"):
        folder.refresh(project)
    assert sizes(project) == before and "bad.parquet" in facts(project)["problem"]

    def write_one_and_stop(path, content, write=ledgers.write_whole):
        write(path, content)
        raise Cancelled

    (folder.path / "bad.parquet").unlink()
    with monkeypatch.context() as patched, pytest.raises(JobFailed, match="cancelled"):
        patched.setattr(ledgers, "write_whole", write_one_and_stop)
        folder.refresh(project)
    assert sizes(project) == before
    assert (folder.refresh(project)["read"], facts(project)["posts"]) == (1, 800)

    folder.path.rename(moved := folder.path.with_name("moved"))
    for message in ("is not a folder", "has no Parquet files"):
        with pytest.raises(InputError, match=message):
            folder.refresh(project)
        folder.path.mkdir(exist_ok=True)
    assert covers(project).is_whole and facts(project)["posts"] == 800
    assert facts(project)["problem"] == "…/posts has no Parquet files."
    folder.path.rmdir()
    folder.path = moved
    assert folder.attach(project, size=None)["read"] == 0


@pytest.mark.database("sqlite")
def test_automatic_models_score_the_folder_only_when_the_gold_has_doubled(site, project, folder):
    def retrain(labels, name):
        label(site, project, labels, name)
        execution.run_now("train", project, automatic=True)
        rows(project)  # as a command does
        return facts(project)["model"], models.active(project).number

    assert retrain(30, "ann") == (1, 1)
    assert retrain(20, "bob") == (1, 2)
    assert "Model 1 (auto), made with 30 settled labels" in covers(project).note
    folder.write("b.parquet", posts(100, 600))
    assert (folder.refresh(project)["read"], facts(project)["model"]) == (1, 1)
    assert (folder.refresh(project, rescore=True)["read"], facts(project)["model"]) == (2, 2)
    assert retrain(50, "cy") == (3, 3)
    training.restore_now(project, 3)
    assert not facts(project)["behind"]


def test_until_a_folder_is_read_by_new_rules_the_working_part_speaks_for_it(project, folder, monkeypatch):
    monkeypatch.setattr(attachments, "QUICK_ROWS", 0)
    monkeypatch.setattr(attachments, "_LEAST_REST_SECONDS", 0)
    attachments.request_if_due(project)
    assert not job_queue.active(project.id)
    targets.save(project, None, "Weather")
    execution.run_now("retarget", project)
    roughly = sizes(project)[None, None, None, "Weather"]
    assert not covers(project).is_whole and "yet to be read again" in covers(project).note
    attachments.request_if_due(project)
    [job] = job_queue.active(project.id, attachments.KIND)
    execution.execute(job.id, raising=True)
    texts = posts(600)["text"].str.removeprefix("RT @somebody: ").drop_duplicates()
    exactly = sizes(project)[None, None, None, "Weather"]
    assert covers(project).is_whole and exactly == texts.str.contains("weather").sum()
    assert roughly == pytest.approx(exactly, rel=0.4)


def test_detaching_keeps_the_working_part_and_deleting_leaves_nothing(project, folder, tmp_path):
    shutil.copytree(folder.path, tmp_path / "other")
    with pytest.raises(Conflict, match="a project has one folder"):
        attachments.attach(project, None, True, str(tmp_path / "other"))
    with pytest.raises(InputError, match='no column "nothing"'):
        folder.attach(project, text="nothing")
    items, whole = corpus.live_items(project), sizes(project)
    attachments.detach(project, None)
    assert covers(project) is None and not settings().ledgers(project.id).exists()
    assert corpus.live_items(project) == items and sizes(project) != whole
    folder.attach(project, size=200)
    assert (corpus.live_items(project), sizes(project)) == (items, whole)
    projects.purge(project_id := project.id)
    assert not settings().ledgers(project_id).exists()


def test_a_restored_backup_has_the_figures_but_reads_no_folder_unasked(site, project, folder, tmp_path):
    label(site, project, 30)
    before = rows(project, "week")
    backups.back_up(tmp_path / "backup.zip", lambda *_: None)
    backups.restore(tmp_path / "backup.zip", lambda *_: None, replace=True)
    project = projects.named("study")
    assert rows(project, "week") == before and not settings().ledgers(project.id).exists()
    with pytest.raises(Conflict, match="name its folder again"):
        folder.refresh(project)
    folder.write("b.parquet", posts(1, 600).assign(text="About nobody"))
    assert folder.attach(project, size=None)["read"] == 2
    assert sizes(project, "week") == {place: row["items"] for place, row in before.items()}


def test_authors_without_a_post_in_the_project_can_be_excluded_and_erased(site, folder):
    table = posts(600).assign(author=[f"user{each}" for each in range(600)], author_id=range(1000, 1600))
    table.loc[:99, "text"] = [f"RT @source{each}: Ada {'goes on ' * 9} {each} and on…" for each in range(100)]
    folder.write("a.parquet", table)
    folder.attach(project := race(site), size=100)
    known = authorship.read(project).names
    first, *others = (each for each in range(600) if f"user{each}" not in known)
    by_name, by_id, by_key, erased_by_id = others[-4:]
    typed = {"authors": [f"@User{by_name}", str(1000 + by_id), f"id:{1000 + by_key}"]}
    execution.run_now("exclude", project, typed=typed, undo=False)
    execution.run_now("erase", project, authors=[f"user{first}", f"id:{1000 + erased_by_id}"])
    site.run_jobs()
    assert facts(project)["filters"] == {"excluded": 3, "erased on request": 2}
    kept = b"".join(path.read_bytes() for path in settings().ledgers(project.id).rglob("*.cut"))
    assert b"@source" in kept and f"@source{first}:".encode() not in kept
    execution.run_now("exclude", project, typed=typed, undo=True)
    folder.refresh(project)
    assert facts(project)["filters"] == {"erased on request": 2}


@pytest.mark.database("sqlite")
def test_the_studys_seed_decides_the_working_part(site, project, folder):
    again = race(site, "again")
    site.change(again, salt=seeds.salt_for(again, seeds.of(project)))
    folder.attach(again, size=200)
    assert sorted(drawing.post_hashes(again)[1]) == sorted(drawing.post_hashes(project)[1])
    site.change(again, salt=again.salt + 1)
    folder.write("copy.parquet", posts(600))
    folder.refresh(again)
    assert corpus.post_slots(again) == corpus.post_slots(project)
