"""Times `tagvote attach` on a made-up folder, kills a worker, and compares the figures with an import's.

The folder is made once and kept in --keep. Each project has 1,500 labels and a model of the recipe `auto`.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import psutil

from benchmarks import attach_coverage, made_up_folder, studies
from benchmarks.studies import PROJECT, tagvote
from tests.support.site import Site
from webapp.config import Settings
from webapp.targets import targets
from webapp.voting import voting

LABELS = 1500


class Run(NamedTuple):
    seconds: float
    cpu: float
    worker_mb: float
    own_mb: float
    result: dict


def _command(settings, *arguments):
    command = [sys.executable, "-m", "webapp", *map(str, arguments), "--json"]
    return {"args": command, "env": os.environ | settings.as_environment()}


def attach(settings, *arguments, kill_at=None):
    """With `kill_at`, the busiest worker is killed once this many parts have been scored."""
    start, before, peaks = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN), {}
    earlier = set(settings.data.rglob("*.ledger"))
    with tempfile.TemporaryFile() as out:
        command = psutil.Popen(
            **_command(settings, "attach", PROJECT, *arguments), stdout=out, stderr=subprocess.DEVNULL
        )
        while command.poll() is None:
            with suppress(psutil.Error):
                workers = command.children(recursive=True)
                for each in (command, *workers):
                    peaks[each.pid] = max(peaks.get(each.pid, 0), _peak_mb(each.pid))
                if kill_at and len(set(settings.data.rglob("*.ledger")) - earlier) >= kill_at:
                    max(workers, key=lambda each: each.cpu_times().user).kill()
                    kill_at = None
            time.sleep(0.2)
        seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        if command.returncode or kill_at:
            raise RuntimeError(f"tagvote attach {arguments} failed, or ended before a worker was killed.")
        out.seek(0)
        own, cpu = peaks.pop(command.pid), sum(after[:2]) - sum(before[:2])
        return Run(seconds, cpu, max(peaks.values(), default=0), own, orjson.loads(out.read()))


def _peak_mb(pid):
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return 0


def new_project(data):
    settings = Settings(data)
    tagvote(settings, "new", PROJECT, "--votes", "1", "--language", "es")
    with studies.opened(settings) as project:
        for name in studies.CANDIDATES:
            targets.save(project, None, name)
    return settings


def label_and_train(settings):
    with studies.opened(settings) as project:
        member, votes = Site(None).member(project, "made-up annotator"), []
        for _ in range(LABELS // 15 + 1):
            claims = voting.submit(member, votes, 15)["claims"]
            votes = [
                {"claim": each["claim"], "label": made_up_folder.true_label(each["text"])} for each in claims
            ]
    tagvote(settings, "train", PROJECT, "--no-encoder")  # The folder is scored without it in any case.


def estimates(settings, *options):
    asked = ("estimate", PROJECT, "--metric", "voting_intention", *options)
    return orjson.loads(subprocess.run(**_command(settings, *asked), capture_output=True, check=True).stdout)


def _copy(settings, name):
    return Settings(
        shutil.copytree(settings.data, settings.data.with_name(name), copy_function=_link_ledgers)
    )


def _link_ledgers(source, target):
    return (os.link if source.endswith(".ledger") else shutil.copy2)(source, target)


def _row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _headings(*cells):
    _row(*cells)
    _row(*["---"] * len(cells))


def _line(title, run):
    posts, steps = run.result["rows"], (f"{name} {each:.1f}" for name, each in run.result["seconds"].items())
    sizes = (f"{each:,.0f}" for each in (posts, run.seconds, posts / run.seconds, *run[1:4]))
    _row(title, *sizes, ", ".join(steps))
    return run


def measure(scratch, folder, in_full):
    settings = new_project(scratch / folder.name / "data")
    _line("First pass: read, match, draw, import, count", attach(settings, folder, "--workers", 2))
    label_and_train(settings)
    unscored = _copy(settings, "unscored")
    two = _line("Match, score and add up", attach(settings, "--rescore", "--workers", 2))
    _line("Again, with nothing new", attach(settings))
    if in_full:
        one = _line("Score with one worker", attach(_copy(unscored, "one"), "--rescore", "--workers", 1))
        killed, half = _copy(unscored, "killed"), len(list(settings.data.rglob("*.ledger"))) // 2
        _line("Score, and a worker is killed", attach(killed, "--rescore", "--workers", 2, kill_at=half))
        same = estimates(killed, "--period", "day") == estimates(settings, "--period", "day")
        _row(f"Two workers are {one.seconds / two.seconds:.2f} times as fast. Same after the kill: {same}.")
    for options in ("--period day", "--per-author --period week"):
        _row(f"`estimate {options}` takes {tagvote(settings, 'estimate', PROJECT, *options.split()):.1f} s.")
    return two


def compare(scratch, folder):
    attached, imported = (new_project(scratch / name) for name in ("attached", "imported"))
    attach(attached, folder)
    tagvote(imported, "import", PROJECT, *sorted(folder.iterdir()))
    for settings in (attached, imported):
        label_and_train(settings)
    print()
    _headings("Counting", "Period", "Rows", "Same items", "Intervals overlap", "± attached", "± imported")
    for counting in ("--distinct-texts", "--every-post"):
        for period in ("all", "week", "day"):
            both = [estimates(each, counting, "--period", period) for each in (attached, imported)]
            places = [
                [(row["period"], row["region"], row["target"], row["items"]) for row in rows] for rows in both
            ]
            ours, theirs = (np.array([[row["low"], row["high"]] for row in rows], float).T for rows in both)
            given = ~np.isnan(ours + theirs).any(0)
            overlap = ((ours[0] <= theirs[1]) & (theirs[0] <= ours[1]))[given].mean()
            margins = [
                f"{50 * np.nanmean(np.diff(each, axis=0)[0, : len(studies.CANDIDATES)]):.1f}"
                for each in (ours, theirs)
            ]
            _row(counting, period, f"{len(both[0]):,}", places[0] == places[1], f"{overlap:.1%}", *margins)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--posts", type=int, default=20_000_000, help="For speed and memory; 0 leaves it out."
    )
    parser.add_argument(
        "--fewer", type=int, default=5_000_000, help="For linearity, one worker and the kill."
    )
    parser.add_argument("--compared", type=int, default=1_000_000, help="For the comparison with an import.")
    parser.add_argument("--runs", type=int, default=300, help="Of the simulation of coverage.")
    parser.add_argument("--keep", type=Path, default=Path(tempfile.gettempdir(), "tagvote-made-up-folders"))
    given, start = parser.parse_args(), time.perf_counter()
    sizes = [size for size in (given.posts, given.fewer, given.compared) if size]
    folders = {size: made_up_folder.make(given.keep, size) for size in sizes}
    print(f"Making the folders took {time.perf_counter() - start:.0f} s.\n")
    with tempfile.TemporaryDirectory(dir=given.keep) as scratch:
        _headings("Run", "Posts", "Seconds", "A second", "CPU seconds", "Worker MB", "Command MB", "Steps")
        runs = [
            measure(Path(scratch), folders[size], size == given.fewer)
            for size in dict.fromkeys((given.fewer, given.posts))
            if size
        ]
        if len(runs) == 2:
            small, large = (run.seconds / run.result["rows"] for run in runs)
            print(f"\nA post of the larger folder takes {large / small:.2f} times as long to score.")
        if given.compared:
            compare(Path(scratch), folders[given.compared])
    if given.runs:
        print()
        attach_coverage.report(runs=given.runs)


if __name__ == "__main__":
    main()
