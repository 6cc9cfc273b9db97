"""Runs the timing benchmarks one after another: `python -m benchmarks`. Give it a quiet machine."""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import click_speed, everything_speed, load_speed, studies
from tests.support.postgres import Cluster


def run(module, *arguments):
    print(f"## {module}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000, help="The largest study.")
    parser.add_argument("--driver", type=Path, help="The peers' driver; without it they are left out.")
    parser.add_argument("--environments", type=Path, default=Path(), help="The peers' virtual environments.")
    parser.add_argument("--votes", type=Path, help="A folder of crowd votes, to compare with crowd-kit.")
    arguments = parser.parse_args()
    if arguments.driver:
        run("peers_speed", "--driver", arguments.driver, "--environments", arguments.environments)
    if arguments.votes:
        run("consensus_speed", "--data", arguments.votes)
    for module in ("page_speed", "questions_speed", "files_speed", "regions_speed", "training_speed"):
        run(module)
    run("feeds_speed")
    # In a process of its own, since a command's peak memory starts from its parent's.
    run("settling_speed", "--votes", arguments.items)
    run("additions_speed", "--posts", max(arguments.items // 365, 10))
    run("collector_speed", "--items", max(arguments.items // 10, 10_000))
    run("reads_speed", "--items", arguments.items)
    with TemporaryDirectory() as folder:
        posts = ("--posts", 20 * arguments.items, "--fewer", 5 * arguments.items)
        run("attach_speed", *posts, "--compared", arguments.items, "--runs", 0, "--keep", folder)
    with TemporaryDirectory() as folder, Cluster(durable=True) as cluster:
        sizes = sorted({10_000, max(arguments.items // 10, 10_000), arguments.items})
        built = [studies.build(Path(folder, str(size)), size) for size in sizes]
        click_speed.report(built[0], built[-1], cluster)
        load_speed.report(studies.copy_of(built[len(built) // 2], "busy"))
        load_speed.report_both(studies.copy_of(built[-1], "load"), cluster)
        everything_speed.report(built)


if __name__ == "__main__":
    main()
