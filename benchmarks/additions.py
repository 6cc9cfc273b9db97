"""Do the intervals hold through a year of additions, with the server's importer, dealing and models?

    python -m benchmarks.additions [--draws 12] [--additions-a-day 1] [--series]

Each draw is a new made-up study of four candidates: 1,000 posts with 150 labels, then 100 posts a day. The
true shares drift, and so does how well words tell them. Five labels come on each working day, but none during
a month's holiday. A model is trained monthly. The figure is each candidate's positive share.
"""

import argparse
import csv
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.studies import CANDIDATES
from labeling.corpus.options import Options
from tests.support.site import Site
from webapp.config import Settings
from webapp.estimates import estimates
from webapp.imports import adding, importing
from webapp.installation import close_installation, open_installation
from webapp.models import training
from webapp.voting import voting

FIRST_DAY, HOLIDAY, POSTS = np.datetime64("2026-01-01"), range(195, 225), 100
OPTIONS = Options(target="target")


def posts_of(day: int, count: int, random: np.random.Generator) -> Iterator[tuple]:
    """Date, target, text and whether it is positive. Hostile posts come to use words of praise."""
    for _ in range(count):
        target = int(random.integers(len(CANDIDATES)))
        positive = random.random() < 0.45 + 0.2 * np.sin(day / 70 + 2 * target)
        praises = random.random(2) < (0.8 if positive else 0.15 + 0.3 * day / 365)
        words = " ".join(f"{'up' if each else 'down'}{random.integers(8)}" for each in praises)
        yield str(FIRST_DAY + day), CANDIDATES[target], f"{words} n{random.integers(2**60)}", positive


def draw(site: Site, file: Path, number: int, a_day: int, series: bool) -> Iterator[tuple[str, list[float]]]:
    settings = {"repeat_share": 0, "check_share": 0, "auto_discard": False}
    project = site.project(f"year-{number}", votes="1", salt=number + 1, **settings)
    member, random = site.member(project, f"annotator {number}"), np.random.default_rng(number)
    truth, cells = {}, defaultdict(list)

    def add(day: int, count: int) -> None:
        rows = list(posts_of(day, count, random))
        for date, target, text, positive in rows:
            truth[text] = "positive" if positive else "negative"
            for period in ("", date[:7]):
                cells[period, target].append(positive)
        with file.open("w", newline="") as out:
            csv.writer(out).writerows([["date", "target", "text"], *(row[:3] for row in rows)])
        if series:
            adding.add(project, [file], "collected", OPTIONS)
        else:
            importing.import_files(project, [file], OPTIONS)

    def label(count: int) -> None:
        claims = voting.submit(member, [], count)["claims"]
        voting.submit(member, [{"claim": each["claim"], "label": truth[each["text"]]} for each in claims], 0)

    def errors(period: str) -> Iterator[list[float]]:
        table = estimates.current_estimator(project, estimates.choices_of(project)).table(period)
        for row in table.rows(["positive_share"]):
            if own := cells.get(((row["period"] or "")[:7], row["target"])):
                yield [
                    np.nan if row[key] is None else row[key] - np.mean(own)
                    for key in ("estimate", "low", "high")
                ]

    add(0, 10 * POSTS)
    for _ in range(3):
        label(50)
    for day in range(365):
        if day % 30 == 0:
            training.train_now(project)
        for _ in range(a_day):
            add(day, POSTS // a_day)
        if np.is_busday(FIRST_DAY + day) and day not in HOLIDAY:
            training.bring_up_to_date(project)
            label(5)
        if day in (90, 181, 272, 364):
            yield from (("So far, after each quarter", each) for each in errors("all"))
        if day == HOLIDAY[-1]:
            yield from (("So far, on the holiday's last day", each) for each in errors("all"))
    yield from (("The whole year", each) for each in errors("all"))
    yield from (("By month", each) for each in errors("month"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=12)
    parser.add_argument("--first", type=int, default=0, help="the first draw's seed")
    parser.add_argument("--additions-a-day", type=int, default=1)
    parser.add_argument("--series", action="store_true", help="add as a collector does")
    arguments, found = parser.parse_args(), defaultdict(list)
    os.environ["TAGVOTE_ENCODER"] = "off"
    with tempfile.TemporaryDirectory() as folder:
        app = open_installation(Settings(Path(folder, "data")))
        with app.app_context():
            for number in range(arguments.first, arguments.first + arguments.draws):
                shape = arguments.additions_a_day, arguments.series
                for figure, errors in draw(Site(app), Path(folder, "day.csv"), number, *shape):
                    found[figure].append(errors)
        close_installation(app)
    print("| Figure | Intervals | Coverage | Interval | Error | Bias |\n|---|--:|--:|--:|--:|--:|")
    for figure, rows in found.items():
        error, low, high = 100 * np.array(rows).T
        coverage, spread = np.mean((low <= 0) & (high >= 0)), np.nanmean(error**2) ** 0.5
        columns = (
            f"{coverage:.1%} | ±{np.nanmean(high - low) / 2:.1f} | {spread:.2f} | {np.nanmean(error):+.2f}"
        )
        print(f"| {figure} | {len(rows)} | {columns} |")


if __name__ == "__main__":
    main()
