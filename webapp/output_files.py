"""Keeps every command from writing over one of its own inputs, or over the database.

A path that must exist is an input, and any other path is an output.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from labeling.errors import InputError
from webapp.config import Settings


class CheckedCommand(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        paths = [
            each for param in self.params for each in _paths(param.type, ctx.params.get(param.name or ""))
        ]
        for output in (path for path, is_input in paths if not is_input):
            if any(_same(output, path) for path, is_input in paths if is_input):
                raise InputError(f"{output} is also an input, and would be overwritten. Choose another name.")
            database = Settings.from_environment().sqlite_file
            if any(_same(output, Path(f"{database}{ending}")) for ending in ("", "-wal", "-shm")):
                raise InputError(
                    f"{output} is Tagvote's database, and would be overwritten. Choose another name."
                )
        return super().invoke(ctx)


def _paths(kind: click.ParamType, value: Any) -> Iterator[tuple[Path, bool]]:
    if isinstance(kind, click.Tuple):
        for part_kind, part in zip(kind.types, value or (), strict=False):
            yield from _paths(part_kind, part)
    elif isinstance(kind, click.Path) and value:
        yield from ((Path(each), kind.exists) for each in (value if isinstance(value, tuple) else [value]))


def _same(one: Path, other: Path) -> bool:
    """Also through a symbolic or hard link, and on a disk that ignores case."""
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
