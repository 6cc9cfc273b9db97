"""The command line. Modules here import only click at the top, so that `--help` is instant."""

from webapp.commands.base import tagvote
from webapp.discovery import modules_of


def main() -> None:
    modules_of("webapp.commands")
    tagvote(prog_name="tagvote")
