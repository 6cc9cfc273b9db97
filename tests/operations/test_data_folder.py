"""What the data folder holds after a stop, an erasure or a kill, and who can read it."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import delete, insert, update

from labeling.errors import InputError
from tests.support.crowd import Crowd
from tests.support.forms import form_on
from tests.support.processes import wait_for
from webapp.config import Settings
from webapp.db import erasing
from webapp.db.database import db, writing
from webapp.db.tables.server import ServerFact
from webapp.installation import close_installation, open_installation, opened_installation
from webapp.runner import execution

pytestmark = pytest.mark.database("sqlite")


def readable_in(folder, word):
    """Read by another process, since closing a database's file would drop this one's locks on it."""
    return subprocess.run(["grep", "-rla", word, folder], capture_output=True, text=True).stdout.split()


def test_after_a_clean_stop_the_database_file_alone_holds_every_vote(site, server, installation, tmp_path):
    with Crowd([server.url], site.project(votes="1", items=10, repeat_share=0), 1) as crowd:
        crowd.join()
    server.process.terminate()
    assert server.process.wait(30) == 0
    with closing(sqlite3.connect(shutil.copy(installation.sqlite_file, tmp_path / "copy.db"))) as copy:
        assert copy.execute("SELECT count(*) FROM votes").fetchone() == (10,)
    assert not list(installation.data.glob(".tagvote-*"))


@pytest.mark.parametrize("large", [False, True])
def test_what_was_erased_cannot_be_read_in_any_file(site, installation, monkeypatch, large):
    monkeypatch.setattr(erasing, "LARGEST_REWRITTEN_WHILE_SERVING", 0 if large else 10**9)
    with writing():
        db.session.execute(insert(ServerFact), [{"name": f"Zebedee {n}", "value": "x"} for n in range(3000)])
        db.session.execute(update(ServerFact).values(value="Zebedee " * 9))
    (installation.data / "tagvote-schema-0001.db").write_text("Zebedee")
    with writing():
        db.session.execute(delete(ServerFact))
        erasing.note()
    assert readable_in(installation.data, "Zebedee")
    erasing.wipe()
    if large:
        erasing.wipe(stopping=True)
    assert not readable_in(installation.data, "Zebedee")


def test_wiping_waits_for_a_long_read_without_filling_the_disk(site, installation):
    log = installation.data / "tagvote.db-wal"
    with closing(sqlite3.connect(installation.sqlite_file)) as export:
        export.execute("BEGIN")
        export.execute("SELECT count(*) FROM votes").fetchone()
        erasing.note()
        before = log.stat().st_size
        erasing.wipe()
        assert log.stat().st_size == before > 0
    erasing.wipe()
    assert log.stat().st_size == 0


def test_an_upgrade_wipes_what_the_last_release_erased(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures/schema-0001.zip", tmp_path)
    with closing(sqlite3.connect(tmp_path / "tagvote.db", isolation_level=None)) as old:
        old.execute("PRAGMA secure_delete=OFF")
        old.execute("INSERT INTO server_facts VALUES ('note', ?)", ["Zebedee " * 50_000])
        old.execute("DELETE FROM server_facts WHERE name = 'note'")
    assert readable_in(tmp_path, "Zebedee")
    close_installation(open_installation(Settings(tmp_path)))
    assert not readable_in(tmp_path, "Zebedee")


def test_a_deleted_projects_tweets_leave_the_files_while_the_server_runs(site, server, installation):
    project = site.project()
    site.add_items(project, ["Made up: Zebedee for mayor"])
    ana = site.client(site.member(project, "ana", "coordinator"))
    form_on(ana.get("/p/study/members/invite?from=Zebedee"), "join link").send(ana, days="7")
    execution.request("try-text", project, text="Zebedee for mayor")
    ana.post("/p/study/settings/delete", data={"name": "study"})
    wait_for(lambda: not readable_in(installation.data, "Zebedee"), 30, "the files to be wiped")


def test_the_database_is_private_in_a_folder_that_others_can_read(tmp_path):
    tmp_path.chmod(0o755)
    for _ in range(2):
        with opened_installation(Settings(tmp_path)), writing():
            assert {file.stat().st_mode & 0o077 for file in tmp_path.iterdir()} == {0}
        (tmp_path / "tagvote.db").chmod(0o644)  # as release 0.2.0 left it


def test_a_killed_backups_files_are_swept_and_a_live_commands_are_not(installation, command, tmp_path):
    doomed = (
        "import os, zipfile; from webapp.cli import main\n"
        f"zipfile.ZipFile.close = lambda _: os.kill(os.getpid(), {signal.SIGKILL:d}); main()"
    )
    (tmp_path / "out").mkdir()
    arguments = [sys.executable, "-c", doomed, "backup", tmp_path / "out/study.zip"]
    with opened_installation(installation):
        own = set(installation.data.glob(".tagvote-*"))
        assert subprocess.run(arguments, env=os.environ | installation.as_environment()).returncode == -9
        assert list(installation.data.glob(".tagvote-*/*/tagvote.db")) and not list(
            (tmp_path / "out").iterdir()
        )
        command("new", "study")
        assert set(installation.data.glob(".tagvote-*")) == own != set()
    assert not list(installation.data.glob(".tagvote-*"))


def test_a_sweep_spares_a_folder_of_the_users_own(installation, command):
    (own := installation.data / ".tagvote-data").mkdir()
    command("new", "study")
    assert own.is_dir()


def test_an_old_sqlite_is_named_at_the_start(installation, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"needs 3\.35"):
        close_installation(open_installation(installation))
