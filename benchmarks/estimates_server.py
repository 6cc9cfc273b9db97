"""Do the intervals hold through the server's own importer and dealing?

    python -m benchmarks.estimates_server --data FOLDER [--draws 100]

Each draw is a new project of the same 2,000 debate tweets. The figure is their positive share.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labeling.corpus.copies import essence
from labeling.corpus.options import Options
from tests.support.site import Site
from webapp.config import Settings
from webapp.db.tables.projects import Project
from webapp.estimates import estimates
from webapp.imports import importing
from webapp.installation import close_installation, open_installation
from webapp.voting import voting

# Who labels next, how many items they get, and which labels they give. They skip the others.
ALL = ("positive", "negative", "neutral")
TURNS = {
    "200 labelled in Tagvote": ("Ann", 200, ALL),
    "Then somebody skips 500": ("Ben", 500, ()),
    "Then somebody labels only the positive ones of 300": ("Cal", 300, ("positive",)),
    "Then 500 more are labelled": ("Ann", 500, ALL),
}


def draw(site: Site, folder: Path, posts: pd.DataFrame, number: int) -> Iterator[tuple[str, Project]]:
    def project_of(name: str, *tables: pd.DataFrame) -> Project:
        settings: dict[str, Any] = {"repeat_share": 0, "check_share": 0, "auto_discard": False}
        project = site.project(f"{name}-{number}", votes="1", salt=number + 1, **settings)
        for table in tables:
            table.to_csv(folder / "table.csv", index=False)
            options = Options(label="label", random_sample=True) if "label" in table else Options()
            importing.import_files(project, [folder / "table.csv"], options)
        return project

    tweets, sample = posts[["id", "text"]], posts.sample(300, random_state=number)[["id", "label"]]
    yield "300 sampled labels after their tweets", project_of("after", tweets, sample)
    yield "The same before their tweets", project_of("before", sample, tweets)

    project, truth = project_of("dealt", tweets), dict(zip(posts["essence"], posts["label"], strict=True))
    people = {name: site.member(project, f"{name} {number}") for name in ("Ann", "Ben", "Cal")}
    for scenario, (name, count, gives) in TURNS.items():
        for _ in range(count // 50):
            claims = voting.submit(people[name], [], 50)["claims"]
            labels = {claim["claim"]: truth[essence(claim["text"])] for claim in claims}
            votes = [{"claim": key, "label": each if each in gives else None} for key, each in labels.items()]
            voting.submit(people[name], votes, 0)
        yield scenario, project


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--draws", type=int, default=100)
    arguments = parser.parse_args()
    os.environ["TAGVOTE_ENCODER"] = "off"
    posts = pd.read_csv(arguments.data / "tweets/gop-debate-2015.csv").sample(2000, random_state=0)
    posts = posts.assign(id=range(1000, 3000), essence=posts["text"].map(essence))
    posts["label"] = posts.groupby("essence")["sentiment"].transform("first").str.lower()
    counts = posts.drop_duplicates("essence")["label"].value_counts()
    truth, found = counts["positive"] / (counts["positive"] + counts["negative"]), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        app = open_installation(Settings(Path(folder, "data")))
        with app.app_context():
            for number in range(arguments.draws):
                for scenario, project in draw(Site(app), Path(folder), posts, number):
                    table = estimates.current_estimator(project, estimates.choices_of(project)).table()
                    row = next(table.rows(["positive_share"]))
                    found[scenario].append([row[key] - truth for key in ("estimate", "low", "high")])
        close_installation(app)
    print("| Scenario | Coverage | Interval | Error | Bias |\n|---|--:|--:|--:|--:|")
    for scenario, rows in found.items():
        error, low, high = 100 * np.array(rows).T
        coverage, width, typical = (
            np.mean((low <= 0) & (high >= 0)),
            np.mean(high - low),
            np.mean(error**2) ** 0.5,
        )
        print(f"| {scenario} | {coverage:.0%} | ±{width / 2:.1f} | {typical:.2f} | {error.mean():+.2f} |")


if __name__ == "__main__":
    main()
