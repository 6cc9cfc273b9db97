"""What do 300 and 1,000 labels give, through the server's own importer, dealing, training and estimates?

    python -m benchmarks.one_stream --data FOLDER [--draws 50] [--design default] [--set debate]

Each draw is the same imported project with another salt. One annotator answers from the file's labels.
"""

import argparse
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.estimates import CANDIDATES
from labeling.corpus.copies import essence
from labeling.corpus.options import Options
from training.estimates.metrics import headline
from webapp.config import Settings
from webapp.db.database import writing
from webapp.estimates import estimates
from webapp.imports import importing
from webapp.installation import opened_installation
from webapp.members import members
from webapp.models import training
from webapp.projects import creation, projects
from webapp.sampling import stream
from webapp.voting import voting

RETRAININGS, JUDGED = (50, 100, 200, 300, 550, 1000), (300, 1000)
DESIGNS: dict[str, dict[str, Any]] = {"default": {}, "all-random": {"sample_share": 1.0}, "every-post": {}}


def read(data: Path, name: str) -> pd.DataFrame:
    """Copies get one label."""
    if name == "debate":
        posts = pd.read_csv(data / "tweets/gop-debate-2015.csv").query(f"candidate in {CANDIDATES}")
        posts = posts.assign(target=posts["candidate"], label=posts["sentiment"].str.lower())
    elif name == "covid":
        posts = pd.read_csv(data / "tweets/covid-pt/Covid-Pol_Corpus_v2.0.csv")
        label = posts["final_sentiment"].replace("unclear", "neutral").fillna("neutral")
        posts = posts.assign(
            text=posts["content"], target="", label=label.where(posts["relevant"], "not-political")
        )
    else:
        posts = pd.read_csv(data / "tweets/tweeteval-predicted.csv").assign(target="")
    posts = posts.assign(id=range(1, len(posts) + 1), essence=posts["text"].map(essence))
    return posts.assign(label=posts.groupby(["essence", "target"])["label"].transform("first"))


def figures(project: Any, every_post: bool) -> np.ndarray:
    """The headline's estimate, low and high for each target."""
    estimates.catch_up(project)
    estimator = estimates.estimator_for(project, estimates.choices_of(project, every_post=every_post))
    table = estimator.estimate(estimator.cells())
    return np.array(
        [table.read(headline(len(table.targets)).name, r)[0] for r in ("estimate", "low", "high")]
    )


def imported(folder: Path, posts: pd.DataFrame, language: str, every_post: bool) -> np.ndarray:
    """Import the posts into "study", and return what all their labels give."""
    posts[["id", "text", "target", "label"]].to_csv(folder / "posts.csv", index=False)
    target = "target" if posts["target"].any() else None
    with opened_installation(Settings(folder / "truth")):
        project = creation.create("study")
        importing.import_files(project, [folder / "posts.csv"], Options(target=target, label="label"))
        truth = figures(project, every_post)[0]
    posts[["id", "text", "target"]].to_csv(folder / "posts.csv", index=False)
    with opened_installation(Settings(folder / "blank")):
        project = creation.create("study", language=language, votes="1")
        importing.import_files(project, [folder / "posts.csv"], Options(target=target))
        estimates.save_choices(project, None, sorted({*posts["target"]} - {""}), every_post, None)
    return truth


def label(answers: dict[tuple[str, str], str], design: str, salt: int) -> Iterator[np.ndarray]:
    project, done = projects.named("study"), 0
    with writing():
        for name, value in {
            "salt": salt,
            "repeat_share": 0,
            "auto_discard": False,
            **DESIGNS[design],
        }.items():
            setattr(project, name, value)
    stream.line_up(project)
    member = members.add(project, "annotator")
    with writing():
        member.consented_at = 1.0
    for size in JUDGED if design == "all-random" else RETRAININGS:
        for _ in range(done, size, 50):
            votes = [
                {"claim": claim["claim"], "label": answers[essence(claim["text"]), claim["target"] or ""]}
                for claim in voting.submit(member, [], 50)["claims"]
            ]
            voting.submit(member, votes, 0)
        done = size
        training.train_now(project)
        if size in JUDGED:
            yield figures(project, design == "every-post")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--draws", type=int, default=50)
    parser.add_argument("--design", choices=DESIGNS, default="default")
    parser.add_argument("--set", choices=("debate", "covid", "tweeteval"), default="debate")
    arguments = parser.parse_args()
    os.environ["TAGVOTE_ENCODER"] = "off"
    posts, found = read(arguments.data, arguments.set), []
    answers = posts.set_index(["essence", "target"])["label"].to_dict()
    with TemporaryDirectory() as name:
        folder, language = Path(name), "pt" if arguments.set == "covid" else "en"
        truth = imported(folder, posts, language, arguments.design == "every-post")
        for draw in range(arguments.draws):
            with opened_installation(Settings(shutil.copytree(folder / "blank", folder / "draw"))):
                found.append(list(label(answers, arguments.design, draw + 1)))
            shutil.rmtree(folder / "draw")
    print("| Set | Design | Labels | Coverage | Interval | Error | Bias |\n|---|---|--:|--:|--:|--:|--:|")
    for size, (error, low, high) in zip(JUDGED, 100 * (found - truth).transpose(1, 2, 0, 3), strict=True):
        typical, bias = (np.sqrt(np.mean(each**2)) for each in (error, error.mean(0)))
        held = f"{np.mean((low <= 0) & (high >= 0)):.0%} | ±{np.mean(high - low) / 2:.2f}"
        print(f"| {arguments.set} | {arguments.design} | {size:,} | {held} | {typical:.2f} | {bias:.2f} |")


if __name__ == "__main__":
    main()
