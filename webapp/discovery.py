"""Doors are found by listing their folder, so that adding a feature adds a file and edits none."""

import importlib
import pkgutil
from types import ModuleType


def modules_of(package_name: str) -> list[ModuleType]:
    package = importlib.import_module(package_name)
    return [
        importlib.import_module(f"{package_name}.{found.name}")
        for found in pkgutil.iter_modules(package.__path__)
    ]
