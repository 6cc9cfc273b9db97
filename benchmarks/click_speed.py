"""Whether a click costs the same on a million items as on ten thousand.

Every case has a server of its own, and clicks go to the servers in turn, so that all meet the same noise.
"""

import argparse
import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import studies
from benchmarks.clicking import Clicker, milliseconds, print_table
from tests.support.postgres import Cluster
from tests.support.processes import Server
from webapp.accounts import identities
from webapp.db.database import writing
from webapp.db.query import Query
from webapp.members import members
from webapp.projects import projects
from webapp.quality import settling
from webapp.sampling import samples
from webapp.voting import voting

CLICKS = 300
_GIVE_GOLD = Query("""
    INSERT INTO decisions (project_id, item_id, label, source, undone, time)
    VALUES (:project, :item, 0, 'imported', FALSE, 0)""")


def run_ahead(project, votes):
    """One annotator clicks through this many items before anybody else comes."""
    member = members.add(project, "clicker0")
    answers = []
    for _ in range(votes // voting.MAX_HOLD + 1):
        answers = [
            {"claim": claim["claim"], "label": studies.LABELS[studies.true_label(claim["text"])], "ms": 3000}
            for claim in voting.submit(member, answers, voting.MAX_HOLD)["claims"]
        ]
    voting.submit(identities.member_named(project, "clicker0"), answers, 0)


def close_all_but(project, left):
    items = np.random.default_rng(0).permutation(samples.read(project).item_ids)[left * 3 // 2 :]
    with writing():
        _GIVE_GOLD.many([{"project": project.id, "item": item} for item in np.sort(items).tolist()])
        projects.touch(project)


def variant(study, name, prepare, amount):
    settings = studies.copy_of(study, name).settings
    with studies.opened(settings) as project:
        prepare(project, amount)
        settling.settle(project)
    return settings


def report(small, large, cluster):
    ahead = large.items // 20
    cases = {
        f"{small.items:,} items": (small.settings, 3),
        f"{large.items:,} items and votes, {large.items // 100:,} members": (large.settings, 3),
        f"… an annotator {ahead:,} votes ahead": (variant(large, "ahead", run_ahead, ahead), 1),
        "… the last open items": (variant(large, "last", close_all_but, CLICKS), 3),
    }
    cases |= {
        f"PostgreSQL: {name}": (studies.on_postgres(settings, cluster), size)
        for name, (settings, size) in cases.items()
    }
    with ExitStack() as stack:
        clickers = {}
        for name, (settings, size) in cases.items():
            url = stack.enter_context(Server(settings, "--no-worker")).url
            with studies.opened(settings) as project:
                clickers[name] = [Clicker(url, project, f"clicker{number}") for number in range(size)]
        times = {name: [] for name in cases}
        for turn in range(CLICKS):
            for name, team in clickers.items():
                times[name].append(team[turn % len(team)].click())
    base = milliseconds(next(iter(times.values())))
    print_table(
        ["A click with", "p50 ms", "p99 ms", "p50 against the first row, which is SQLite's"],
        [
            [name, milliseconds(own), milliseconds(own, 99), milliseconds(own) / base]
            for name, own in times.items()
        ],
    )
    for name in ("ahead", "last"):
        shutil.rmtree(large.folder / name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    with TemporaryDirectory() as folder, Cluster(durable=True) as cluster:
        sizes = {"small": 10_000, "large": parser.parse_args().items}
        report(*(studies.build(Path(folder, name), size) for name, size in sizes.items()), cluster)
