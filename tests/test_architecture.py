import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
WEB_AND_SQL = {"webapp", "flask", "werkzeug", "sqlalchemy", "sqlite3", "psycopg", "huey"}


def imported_by(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module.partition(".")[0]


def loaded_after(code, tmp_path):
    script = f"import os, sys\nos.environ['TAGVOTE_DATA'] = {str(tmp_path)!r}\n{code}\nprint(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, cwd=ROOT
    )
    return set(done.stdout.split())


@pytest.mark.parametrize(("package", "also"), [("labeling", {"training"}), ("training", set())])
def test_the_libraries_know_neither_the_web_nor_sql(package, also):
    assert not set(imported_by(package)) & (WEB_AND_SQL | also)


def test_the_server_starts_without_the_heavy_libraries(tmp_path):
    loaded = loaded_after("from webapp.server import create_app; create_app()", tmp_path)
    assert not loaded & {"sklearn", "pandas", "scipy", "pyarrow", "matplotlib", "torch", "nltk"}


def test_help_needs_only_click(tmp_path):
    loaded = loaded_after("from webapp.discovery import modules_of; modules_of('webapp.commands')", tmp_path)
    assert not loaded & {"flask", "sqlalchemy", "numpy", "pandas"}
