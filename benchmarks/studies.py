"""Made-up studies of any size, built through the command line as a user would build them."""

import csv
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from webapp.config import Settings
from webapp.installation import close_installation, open_installation

LABELS = ["positive", "negative", "neutral", "not-political"]
CANDIDATES = ["Abara", "Belmonte", "Castell", "Dunmore"]
PROJECT = "study"


def tagvote(settings, *arguments):
    """Run a command and return the seconds that it took."""
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "webapp", *map(str, arguments)],
        env=os.environ | settings.as_environment(),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"tagvote {arguments} failed: {done.stderr[-2000:]}")
    return time.perf_counter() - start


@contextmanager
def opened(settings):
    """The study's project, for calling actions in this process."""
    from webapp.projects import projects

    app = open_installation(settings)
    with app.app_context():
        yield projects.named(PROJECT)
    close_installation(app)


def true_label(text):
    """A made-up tweet's number, which ends it, decides its label."""
    return int(text.rpartition(" n")[2]) % len(LABELS)


def tweets(count, first=0):
    """Rows of id, time, region, target and text. Words follow Zipf's law, and a few hint at the label."""
    rng = np.random.default_rng(first)
    syllables = [consonant + vowel for consonant in "bcdfglmnprstv" for vowel in "aeiou"]
    words = np.array(["".join(rng.choice(syllables, rng.integers(1, 5))) for _ in range(50_000)], object)
    for start in range(first, first + count, 20_000):
        numbers = np.arange(start, min(start + 20_000, first + count))
        picks = (len(words) ** rng.random((len(numbers), 18))).astype(int)
        picks[:, :2] = 1000 + numbers[:, None] % len(LABELS) * 50 + rng.integers(0, 120, (len(numbers), 2))
        days = np.datetime64("2026-03-01T00:00:00") + rng.integers(0, 90 * 86400, len(numbers))
        regions, targets = rng.integers(0, (8, len(CANDIDATES)), (len(numbers), 2)).T
        for number, chosen, day, region, target in zip(
            numbers, words[picks], days, regions, targets, strict=True
        ):
            name = CANDIDATES[target]
            yield 10**17 + number, day, f"Region {region}", name, f"{name} {' '.join(chosen)} n{number}"


def write_tweets(file, count, first=0):
    with file.open("w", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(["id", "time", "region", "target", "text"])
        writer.writerows(tweets(count, first))
    return file


def write_votes(file, items, members, accuracy=0.85):
    """Three votes each on the first `items` tweets."""
    rng = random.Random(1)
    with file.open("w", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(["id", "time", "region", "target", "text", "annotator", "label"])
        for number, row in enumerate(tweets(items)):
            for voter in rng.sample(range(members), 3):
                label = number % len(LABELS) if rng.random() < accuracy else rng.randrange(len(LABELS))
                writer.writerow([*row, f"m{voter}", LABELS[label]])
    return file


@dataclass
class Study:
    settings: Settings
    items: int
    seconds: dict[str, float]

    @property
    def folder(self):
        return self.settings.data.parent


def build(folder: Path, items, voted=None):
    """By default as many votes as items, three an item, from one annotator for each hundred votes."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = Settings(folder / "data")
    voted = items // 3 if voted is None else voted
    columns = ["--region", "region", "--target", "target"]
    seconds = {"new": tagvote(settings, "new", PROJECT)}
    corpus = write_tweets(folder / "tweets.csv", items)
    seconds["import tweets"] = tagvote(settings, "import", PROJECT, corpus, *columns)
    if voted:
        votes = write_votes(folder / "votes.csv", voted, max(items // 100, 3))
        options = [*columns, "--label", "label", "--annotator", "annotator", "--random-sample"]
        seconds["import votes"] = tagvote(settings, "import", PROJECT, votes, *options)
        seconds["agreement"] = tagvote(settings, "agreement", PROJECT)
    return Study(settings, items, seconds)


def copy_of(study, name):
    data = Path(shutil.copytree(study.settings.data, study.folder / name))
    os.sync()  # or the next commits would wait for this copy to reach the disk
    return replace(study, settings=Settings(data))


def on_postgres(settings, cluster):
    """A copy of an installation in a new database of this PostgreSQL cluster."""
    moved = Settings(settings.data.with_name(f"{settings.data.name}-postgres"), cluster.new_database())
    with TemporaryDirectory() as folder:
        tagvote(settings, "backup", Path(folder, "study.zip"))
        tagvote(moved, "restore", Path(folder, "study.zip"))
    return moved
