"""Doors and tables are found by listing folders, so that a new feature adds files and edits none."""

import importlib
from pathlib import Path
from types import ModuleType

_PACKAGE = Path(__file__).parent


def modules_matching(pattern: str) -> list[ModuleType]:
    paths = (path.relative_to(_PACKAGE).with_suffix("") for path in sorted(_PACKAGE.glob(pattern)))
    return [importlib.import_module(".".join(("webapp", *path.parts))) for path in paths]


def doors(kind: str) -> list[ModuleType]:
    """Every feature's "pages", "api", "commands" or "jobs". A second file has a name like `join_pages.py`."""
    return modules_matching(f"*/*{kind}.py")
