"""Small folders of made-up posts, and projects that attach or import them."""

import numpy as np
import pandas as pd

from labeling.corpus.options import Options
from tests.support import races
from webapp.attaching import attachments
from webapp.estimates import estimates, stored_estimates
from webapp.imports import importing
from webapp.runner import execution
from webapp.targets import targets


def posts(count=1500, first=0, seed=0):
    """A third are retweets of 60 texts. Ada is liked by 70% and Bo by 40%. Some name both or none."""
    random = np.random.default_rng([seed, first])
    numbers = np.where(
        random.random(count) < 1 / 3, random.integers(60, size=count), 100 + first + np.arange(count)
    )
    return pd.DataFrame(
        {
            "id": [str(each) for each in range(first, first + count)],
            "text": [
                ("RT @somebody: " if each < 60 and at % 2 else "") + text(each)
                for at, each in enumerate(numbers)
            ],
            "time": pd.Timestamp("2031-03-01", tz="UTC")
            + pd.to_timedelta(random.integers(20 * 24, size=count), "h"),
            "region": random.choice(
                ["North", "North", "North", "north", "South", "South", "East", ""], count
            ),
            "author": [
                f"user{each}" for each in random.integers(300, size=count) // random.integers(1, 9, count)
            ],
            "platform": random.choice(["x", "bluesky"], count),
        }
    )


def text(number):
    about = ("Ada", "Bo", "Ada", "Bo", "Ada and Bo", "The weather", "Bo")[number % 7]
    is_liked = number // 7 % 10 < (7 if about == "Ada" else 4)
    return f"{about} &amp; friends: {'splendid' if is_liked else 'dreadful'} says tweet {number}"


def race(site, name="study", **columns):
    project = site.project(name, votes="1", **columns)
    for target in ("Ada", "Bo"):
        targets.save(project, None, target)
    return project


def label(site, project, count, name="ann"):
    site.label(site.member(project, name), races.answer, count)


def rows(project, period="all", metric="positive_share", regions=True, **choices):
    """By period, region, group and target."""
    table = stored_estimates.table(
        project, period, estimates.choices_of(project, **choices), regions, [metric]
    )
    return {(row["period"], row["region"], row["group"], row["target"]): row for row in table.rows([metric])}


def sizes(project, period="all", **choices):
    return {place: row["items"] for place, row in rows(project, period, **choices).items()}


class Folder:
    def __init__(self, path, scheduler):
        self.path, self.scheduler = path, scheduler
        path.mkdir()

    def write(self, name, table, **options):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        table.to_parquet(self.path / name, **options)

    def attach(self, project, size=300, **options):
        attachments.attach(project, None, True, str(self.path), self.scheduler, Options(**options), size)
        return self.refresh(project)

    def refresh(self, project, rescore=False, progress=None):
        return execution.run_now(attachments.KIND, project, progress, rescore=rescore)

    def import_into(self, project, **options):
        return importing.import_files(project, sorted(self.path.rglob("*.parquet")), Options(**options))
