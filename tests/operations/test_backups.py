import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from sqlalchemy import func, select

from labeling.errors import InputError
from labeling.export.replacing import replacing
from tests.support.crowd import Crowd
from tests.support.processes import wait_for
from tests.support.site import Site
from webapp.accounts import secret_links
from webapp.config import Settings
from webapp.db import blobs, server_facts
from webapp.db.database import db
from webapp.db.schema import all_tables
from webapp.db.tables.labelling import QueueEntry, Tally
from webapp.gold import tallies
from webapp.installation import close_installation, open_installation
from webapp.members import invitations
from webapp.operations import backups
from webapp.projects import projects


def quiet(*_):
    pass


def everything():
    db.session.close()
    tables = [table for table in all_tables().sorted_tables if table.name != "server_facts"]
    return {t.name: db.session.execute(select(t).order_by(*t.primary_key)).all() for t in tables}


@contextmanager
def elsewhere(folder, url=""):
    app = open_installation(Settings(folder, url))
    with app.app_context():
        yield Site(app)
    close_installation(app)


@pytest.fixture
def backup(site, tmp_path):
    project = site.project(items=20)
    site.add_items(project, ["ñ \\ 'quoted'\ttab\nline 🗳️"])
    blobs.put(project.id, "model", bytes(range(256)))
    for name in "ab":
        site.label(site.member(project, name), "positive", 15)
    backups.back_up(tmp_path / "backup.zip", quiet)
    return tmp_path / "backup.zip"


@pytest.mark.parametrize("destination", ["sqlite", "postgres"])
def test_a_study_moves_whole_between_databases_and_goes_on(backup, destination, request, tmp_path):
    before = everything()
    url = request.getfixturevalue("postgres_server").new_database() if destination == "postgres" else ""
    with elsewhere(tmp_path / "new", url) as site:
        backups.restore(backup, quiet)
        assert everything() == before
        assert site.label(site.member(projects.named("study"), "c"), "positive") >= 6


def test_a_backup_holds_no_key_and_links_still_work_after_a_restore(site, tmp_path):
    link = invitations.create_join_link(site.project(), None)
    handed_out = secret_links.url_of(link)
    backups.back_up(tmp_path / "backup.zip", quiet)
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert server_facts.secret_key().encode() not in archive.read("tagvote.db")
    with elsewhere(tmp_path / "new") as restored:
        backups.restore(tmp_path / "backup.zip", quiet)
        shown_now = secret_links.url_of(invitations.join_link(projects.named("study"), link.id))
        assert shown_now != handed_out
        assert [restored.client().get(url).status_code for url in (handed_out, shown_now)] == [200, 200]


@pytest.mark.parametrize("destination", ["sqlite", "postgres"])
def test_a_deleted_projects_id_does_not_come_back_after_a_restore(site, destination, request, tmp_path):
    projects.purge(deleted := site.project().id)
    backups.back_up(tmp_path / "backup.zip", quiet)
    url = request.getfixturevalue("postgres_server").new_database() if destination == "postgres" else ""
    with elsewhere(tmp_path / "new", url) as restored:
        backups.restore(tmp_path / "backup.zip", quiet)
        assert restored.project().id > deleted


@pytest.mark.database("postgres")
def test_labelling_goes_on_after_an_interrupted_restore(site, backup):
    def interrupt(_fraction, message):
        if message == f"Restoring {all_tables().sorted_tables[-1].name}":
            raise KeyboardInterrupt

    project = site.project("newer", items=9)
    site.label(site.member(project, "c"), "positive", 3)
    with pytest.raises(KeyboardInterrupt):
        backups.restore(backup, interrupt, replace=True)
    assert site.label(site.member(projects.named("newer"), "d"), "positive", 3) == 3


def test_restore_never_overwrites_silently(site, backup):
    site.project("newer")
    with pytest.raises(InputError, match="holds data already"):
        backups.restore(backup, quiet)
    saved = backups.restore(backup, quiet, replace=True)
    assert projects.find("newer") is None
    backups.restore(saved, quiet, replace=True)
    assert projects.find("newer")


@pytest.mark.database("sqlite")
def test_a_backup_does_not_overwrite_a_file_unasked(backup):
    with pytest.raises(InputError, match="exists"):
        backups.back_up(backup, quiet)


@pytest.mark.database("sqlite")
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-200],
        lambda data: data[:2000] + bytes([data[2000] ^ 1]) + data[2001:],
        lambda _: b"id,text",
    ],
    ids=["cut short", "one bit", "another file"],
)
def test_a_damaged_backup_is_refused_and_changes_nothing(backup, damage):
    before = everything()
    backup.write_bytes(damage(backup.read_bytes()))
    with pytest.raises(InputError, match="damaged or is not a Tagvote backup"):
        backups.restore(backup, quiet, replace=True)
    assert everything() == before


@pytest.mark.database("sqlite")
def test_a_backup_from_a_newer_release_is_refused(backup, tmp_path):
    with zipfile.ZipFile(backup) as archive:
        database = archive.extract("tagvote.db", tmp_path / "edit")
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with zipfile.ZipFile(backup, "w") as archive:
        archive.write(database, "tagvote.db")
    with pytest.raises(InputError, match="newer Tagvote"):
        backups.restore(backup, quiet, replace=True)


def test_a_backup_taken_while_people_label_is_consistent(site, server, cli, tmp_path):
    project = site.project(votes="3", items=1500, auto_discard=False)
    with Crowd([server.url], project, 3, pause=0.02) as crowd:
        before = wait_for(lambda: len(crowd.acknowledged) > 20 and crowd.acknowledged)
        cli("backup", tmp_path / "live.zip")
    assert crowd.failures == []
    with elsewhere(tmp_path / "new"):
        backups.restore(tmp_path / "live.zip", quiet)
        assert set(before) <= set(crowd.stored()) <= set(crowd.acknowledged)
        counted = select(QueueEntry.item_id, func.coalesce(Tally.votes, 0), QueueEntry.free).order_by(
            QueueEntry.item_id
        )
        counted = counted.outerjoin(Tally, Tally.item_id == QueueEntry.item_id)
        restored = db.session.execute(counted).all()
        tallies.rejudge_all(projects.named("study"), [row.item_id for row in restored])
        assert db.session.execute(counted).all() == restored


@pytest.mark.database("sqlite")
def test_a_backup_that_does_not_fit_its_disk_leaves_no_part_there(site, tmp_path, monkeypatch):
    def fill_up(_, target):
        target.write(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(backups, "shutil", SimpleNamespace(copyfileobj=fill_up))
    (disk := tmp_path / "disk").mkdir()
    with pytest.raises(OSError, match="No space"):
        backups.back_up(disk / "study.zip", lambda *_: None)
    assert not list(disk.iterdir())


@pytest.mark.database("sqlite")
def test_a_backup_deletes_what_a_killed_one_left_but_not_what_is_being_written(site, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    killed = f"""
import os, pathlib
from labeling.export.replacing import replacing
with replacing(pathlib.Path({str(folder)!r}, "monday.zip")) as file:
    os.write(file.fileno(), b"half")
    os.kill(os.getpid(), 9)"""
    subprocess.run([sys.executable, "-c", killed])
    assert [path.read_bytes() for path in folder.iterdir()] == [b"half"]
    (folder / ".notes.partial").write_text("Another program's")
    backups.back_up(folder / "tuesday.zip", quiet)
    assert sorted(path.name for path in folder.iterdir()) == [".notes.partial", "tuesday.zip"]
    with replacing(folder / "gold.csv") as file:
        os.write(file.fileno(), b"whole")
        backups.back_up(folder / "wednesday.zip", quiet)
    assert (folder / "gold.csv").read_text() == "whole"
    assert (folder / "wednesday.zip").stat().st_mode & 0o777 == 0o600
