"""Writes the lists in commands.md and api.md from the code: `python -m docs.reference`."""

from pathlib import Path

import click

from webapp.cli import tagvote
from webapp.discovery import doors
from webapp.web.routing import OPERATIONS, PREFIX

MARK = "<!-- The rest of this page is written by docs/reference.py. -->\n"


def commands():
    doors("commands")
    root = click.Context(tagvote, info_name="tagvote", terminal_width=110, max_content_width=110)
    for name, command in sorted(tagvote.commands.items()):
        text = command.get_help(click.Context(command, info_name=name, parent=root, help_option_names=[]))
        yield f"\n### {name}\n\n```text\n{text}\n```\n"


def routes():
    doors("api")
    yield "\n| Route | Access | What it does |\n|---|---|---|\n"
    for operation in sorted(OPERATIONS, key=lambda operation: (operation.path, operation.method)):
        path = operation.path.removeprefix(PREFIX).replace("/projects/{project}", "…")
        summary = operation.view.__doc__.splitlines()[0]
        yield f"| `{operation.method} {path}` | {operation.access} | {summary} |\n"


def pages():
    """Each page's path, and what it should hold."""
    for name, parts in {"commands.md": commands, "api.md": routes}.items():
        path = Path(__file__).with_name(name)
        yield path, path.read_text().partition(MARK)[0] + MARK + "".join(parts())


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text)
