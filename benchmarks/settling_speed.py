"""Settling a study of a million votes from 10,000 annotators, through the commands that wait for it."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import studies
from benchmarks.clicking import print_table
from benchmarks.files_speed import measured
from webapp.db.database import writing
from webapp.db.query import Query
from webapp.projects import projects

# Votes cast on the server have times and durations to go through, and one annotator in twenty guesses.
_AS_IF_CLICKED = Query("""
    UPDATE votes SET stream = 'sample', time = 1.8e9 + id, ms = 1000 + id * 7919 % 8000,
                     label = CASE WHEN member_id % 20 = 0 THEN id * 7919 % 101 % 4 ELSE label END""")


def report(study):
    """It changes the study."""
    with studies.opened(study.settings) as project, writing():
        _AS_IF_CLICKED.rows()
        Query("DELETE FROM tallies").rows()
        projects.touch(project)
    steps = {
        "Settle for the first time, writing every item": ("status", studies.PROJECT),
        "Preview a discard": ("discard", studies.PROJECT, "m1", "--preview"),
        "Discard, and settle again": ("discard", studies.PROJECT, "m1"),
        "Nothing to settle": ("status", studies.PROJECT),
    }
    print_table(
        [f"{study.items:,} votes, start-up included", "Seconds", "CPU seconds", "Peak MB"],
        [[name, *measured(study.settings, *command)] for name, command in steps.items()],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--votes", type=int, default=1_000_000)
    with TemporaryDirectory() as folder:
        report(studies.build(Path(folder), parser.parse_args().votes))
