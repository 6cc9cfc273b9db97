import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
WEB_AND_SQL = {"webapp", "flask", "werkzeug", "sqlalchemy", "sqlite3", "psycopg"}
# Each folder may import those before it.
ORDER = """
    db projects runner accounts corpus gold sampling voting quality models drift machines evaluations
    review exclusions regions imports targets attaching members settings practice estimates authors
    collecting goals polls maps reports exports studies dashboard operations demo
""".split()  # noqa: SIM905


def imports_of(path):
    """Dotted names, such as webapp.db.database.writing."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def modules_in(*folders):
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        yield ".".join(path.relative_to(ROOT).with_suffix("").parts), set(imports_of(path))


def is_door(name):
    return bool(re.match(r"webapp\.\w+\.\w*(pages|api|commands|jobs)\b", name))


def loaded_after(code, tmp_path):
    script = f"import os, sys\nos.environ['TAGVOTE_DATA'] = {str(tmp_path)!r}\n{code}\nprint(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True, cwd=ROOT
    )
    return set(done.stdout.split())


@pytest.mark.parametrize(("package", "also"), [("labeling", {"training"}), ("training", set())])
def test_the_libraries_know_neither_the_web_nor_sql(package, also):
    assert not {name.split(".")[0] for _, names in modules_in(package) for name in names} & (
        WEB_AND_SQL | also
    )


def test_every_feature_has_its_place_in_the_order():
    assert {path.parent.name for path in ROOT.glob("webapp/*/__init__.py")} == {*ORDER, "web"}


@pytest.mark.parametrize("feature", ORDER)
def test_a_feature_imports_only_those_before_it(feature):
    later = tuple(f"webapp.{name}." for name in ORDER[ORDER.index(feature) + 1 :])
    # Any door may start a job.
    assert not [
        (module, name)
        for module, names in modules_in(f"webapp/{feature}")
        for name in names
        if name.startswith(later) and not (is_door(module) and name.startswith("webapp.runner."))
    ]


@pytest.mark.parametrize("feature", ORDER)
def test_doors_call_use_cases_and_use_cases_know_no_door(feature):
    # A door may name a table's class as a type. Gold and sampling are queries throughout.
    storage = r"sqlalchemy|webapp\.(db\.(?!tables)|gold\.|sampling\.|\w+\.queries)"
    web = r"click|flask\.(g|request|session)$|webapp\.(cli\.|web\.(?!charts))"
    assert not [
        (module, name)
        for module, names in modules_in(f"webapp/{feature}")
        for name in names
        if (re.match(storage, name) if is_door(module) else re.match(web, name) or is_door(name))
    ]


def test_plain_sql_is_only_on_the_clicks_path():
    users = {module for module, names in modules_in("webapp") if "webapp.db.query.Query" in names}
    on_the_path = (
        r"webapp\.(voting\.|gold\.tallies|sampling\.opening|accounts\.identities|projects\.projects)"
    )
    assert users and not [module for module in users if not re.match(on_the_path, module)]


def test_a_folder_fits_one_glance():
    tops = ("webapp", "labeling", "training", "templates", "tests")
    files = [path for top in tops for path in (ROOT / top).rglob("[a-z]*") if path.suffix in (".py", ".html")]
    assert not [folder for folder, size in Counter(path.parent for path in files).items() if size > 22]


def test_the_server_starts_without_the_heavy_libraries(tmp_path):
    loaded = loaded_after("from webapp.web.server import create_app; create_app()", tmp_path)
    assert not loaded & {"sklearn", "pandas", "scipy", "pyarrow", "matplotlib", "torch", "nltk"}


def test_help_needs_only_click(tmp_path):
    loaded = loaded_after("from webapp.discovery import doors; doors('commands')", tmp_path)
    assert not loaded & {"flask", "sqlalchemy", "numpy", "pandas"}
