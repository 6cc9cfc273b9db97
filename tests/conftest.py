"""Fixtures on real parts: SQLite, PostgreSQL, gunicorn and Chromium."""

import gc
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
from contextvars import Context
from importlib.util import find_spec

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from jinja2 import FileSystemBytecodeCache
from sqlalchemy import event
from werkzeug.security import generate_password_hash

from labeling.corpus.options import Options
from tests.support import postgres
from tests.support.processes import Server
from tests.support.site import Site
from training.text.encoder import HOW_TO_INSTALL
from webapp.accounts import accounts
from webapp.cli import tagvote
from webapp.config import Settings
from webapp.db.database import db
from webapp.discovery import doors
from webapp.imports import importing
from webapp.installation import close_installation, open_installation
from webapp.projects import seeds
from webapp.voting import voting
from webapp.web.app import create_app

os.environ["TAGVOTE_ENCODER"] = "off"
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell starts a background job with Ctrl+C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis_settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--db", choices=["sqlite", "postgres", "both"], default="both")
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")


def pytest_configure(config):
    config.addinivalue_line("markers", "database(name): run on this database alone")
    config.addinivalue_line("markers", "torch: imports PyTorch, so it needs the encoder extra")


def pytest_generate_tests(metafunc):
    if "database" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("database")
        names = (
            only.args
            if only
            else ["sqlite"]
            if "browser" in metafunc.fixturenames
            else ["sqlite", "postgres"]
        )
        metafunc.parametrize("database", names)


def pytest_collection_modifyitems(config, items):
    # PyTorch takes seconds to import. The tests at the front all go to one process.
    items.sort(key=lambda item: not item.get_closest_marker("torch"))
    wanted = config.getoption("--db")
    if wanted != "both":
        databases = [
            getattr(item, "callspec", None) and item.callspec.params.get("database") for item in items
        ]
        items[:] = [item for item, name in zip(items, databases, strict=True) if (name or "sqlite") == wanted]


def pytest_runtest_setup(item):
    if item.get_closest_marker("torch") and not find_spec("sentence_transformers"):
        pytest.skip(f"The encoder extra is missing. {HOW_TO_INSTALL}")


def pytest_collection_finish():
    gc.freeze()  # Otherwise each collection walks through every library that the tests import.
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def postgres_server():
    if postgres.PROGRAMS is None:
        pytest.skip("PostgreSQL is not installed. Get it with: apt-get install postgresql")
    with postgres.Cluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def blank_sqlite(tmp_path_factory):
    blank = Settings(tmp_path_factory.mktemp("blank"))
    close_installation(create_app(blank))
    return blank.data


@pytest.fixture(scope="session")
def blank_postgres(postgres_server, tmp_path_factory):
    url = postgres_server.new_database()
    close_installation(open_installation(Settings(tmp_path_factory.mktemp("blank"), url)))
    return url


@pytest.fixture(scope="session")
def compiled_templates(tmp_path_factory):
    return FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))


@pytest.fixture
def installation(database, request, tmp_path):
    """The settings of a new, empty installation."""
    if database == "sqlite":
        return Settings(shutil.copytree(request.getfixturevalue("blank_sqlite"), tmp_path / "data"))
    return Settings(tmp_path / "data", postgres.emptied(request.getfixturevalue("blank_postgres")))


def refuse_writes_outside_a_transaction(_connection, cursor, statement, *_):
    """PostgreSQL would commit each at once, and nothing could undo it."""
    if statement.startswith(("INSERT", "UPDATE", "DELETE")):
        assert cursor.connection.info.transaction_status.name != "IDLE", statement


@pytest.fixture
def site(installation, compiled_templates):
    """A test's handle on the app. The test runs inside an app context, so it can call actions."""
    opened = open_installation(installation)
    with opened.app_context():
        if not installation.database_url:
            # Waiting for the disk would take a quarter of the tests' time. Servers and commands still do.
            event.listen(db.engine, "checkout", lambda driver, *_: driver.execute("PRAGMA synchronous=OFF"))
            db.session.close()
        else:
            event.listen(db.engine, "before_cursor_execute", refuse_writes_outside_a_transaction)
        yield Site(opened, compiled_templates)
    close_installation(opened)


@pytest.fixture
def server(installation):
    with Server(installation) as running:
        yield running


@pytest.fixture
def cli(installation):
    """Run `tagvote` in a process of its own, and return what it printed."""

    def run(*arguments, expect=0):
        done = subprocess.run(
            [sys.executable, "-m", "webapp", *map(str, arguments)],
            env=os.environ | installation.as_environment(),
            capture_output=True,
            text=True,
        )
        assert done.returncode == expect, done.stderr
        return done

    return run


@pytest.fixture
def command(installation):
    """Like `cli`, without the second that a new process takes. Returns standard output."""
    doors("commands")

    def run(*arguments, expect=0):
        runner = CliRunner(env=installation.as_environment())
        done = Context().run(runner.invoke, tagvote, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == expect, done.output
        return done.output if expect else done.stdout

    return run


@pytest.fixture
def load(tmp_path):
    """Import a text as a CSV file."""

    def run(project, content, progress=None, **options):
        (tmp_path / "a.csv").write_text(content, encoding="utf-8")
        return importing.import_files(project, [tmp_path / "a.csv"], Options(**options), progress)

    return run


@pytest.fixture(autouse=True)
def same_draws(monkeypatch):
    """Samples and hidden repeats are the same in every run, so that no test fails by bad luck."""
    monkeypatch.setattr(seeds, "fresh", itertools.count(1).__next__)
    seeded = random.Random(0)
    for method in ("random", "getrandbits"):
        monkeypatch.setattr(voting._RANDOM, method, getattr(seeded, method))


@pytest.fixture(autouse=True)
def quick_hashing(monkeypatch):
    """The same scrypt with less work, since tests set hundreds of passwords."""
    monkeypatch.setattr(
        accounts, "generate_password_hash", lambda text: generate_password_hash(text, "scrypt:256:8:1")
    )


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("Chromium is not installed. Get it with: apt-get install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield chromium
        chromium.close()
