"""A throwaway PostgreSQL server that listens only on a socket in its own folder."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from webapp.db import schema

# Debian keeps the server's programs off the PATH.
_INITDB = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
PROGRAMS = Path(_INITDB).resolve().parent if _INITDB else None


class Cluster:
    def __init__(self, durable=False):
        self.durable = durable
        self.numbers = itertools.count()
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="tagvote-pg-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-U", "tagvote", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-c listen_addresses='' -k {self.folder} -c fsync={'on' if self.durable else 'off'}"
        self._run("pg_ctl", "-w", "-l", self.folder / "log", "-o", options, "start")

    def crash(self):
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def new_database(self):
        name = f"test{next(self.numbers)}"
        self._run("createdb", "-h", self.folder, "-U", "tagvote", name)
        return f"postgresql://tagvote@/{name}?host={self.folder}"

    def _run(self, program, *arguments):
        subprocess.run(
            [PROGRAMS / program, *arguments],
            env={"PGDATA": str(self.folder / "data")},
            user=self.user,
            cwd=self.folder,
            check=True,
            capture_output=True,
        )


def emptied(url):
    """A migrated database as it was when new, which is much quicker than copying one."""
    statements = [
        """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
           WHERE datname = current_database() AND pid != pg_backend_pid()""",
        *(f"DELETE FROM {table.name}" for table in reversed(schema.all_tables().sorted_tables)),
        "SELECT setval(oid::regclass, 1, false) FROM pg_class WHERE relkind = 'S'",
        f"UPDATE alembic_version SET version_num = '{schema.known_versions()[-1]}'",
    ]
    with psycopg.connect(url) as connection:
        connection.execute(";".join(statements))
    return url
