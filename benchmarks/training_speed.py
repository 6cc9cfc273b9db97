"""Retraining and re-ranking against a plain scikit-learn pipeline, without the encoder.

The tweets are made up, unless --data names a table of real ones. Real tweets are recombined, half of one with
half of another, to reach the size; their labels are those of the first half. `scoring` takes the distinct
tweets of --texts as they are, so that it gains nothing from copies or from a small vocabulary.
"""

import argparse
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from benchmarks import studies
from labeling.corpus.copies import text_hashes
from labeling.corpus.posts import read_posts
from labeling.corpus.targets import Matcher, Target
from training.estimates.influence import spread
from training.recipe import BATCH
from training.recipes import make_recipe, summaries
from training.selection import Candidates, scores
from training.storage import dump_model, load_model
from training.text.tweets import Tweets
from webapp.config import Settings

LABELLED = 5000
PAPER_LABELS = 7000


def corpus(size, data):
    if data is None:
        texts = [row[-1] for row in studies.tweets(size)]
        return pd.DataFrame(
            {"text": texts, "label": [studies.LABELS[studies.true_label(text)] for text in texts]}
        )
    real = pd.read_csv(data).rename(columns={"sentiment": "label"}).drop_duplicates("text")
    words = [text.split() for text in real.text]
    first, second = np.random.default_rng(0).integers(len(real), size=(2, size))
    pairs = ((words[a], words[b]) for a, b in zip(first, second, strict=True))
    texts = [" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in pairs]
    return pd.DataFrame({"text": texts, "label": real.label.str.lower().to_numpy()[first]})


def plain_pipeline(gold, texts):
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(vectorizer, LogisticRegression(max_iter=200)).fit(gold.text, gold.label)
    top = np.sort(model.predict_proba(texts), axis=1)
    return np.argsort(top[:, -1] - top[:, -2])


def auto(gold, texts):
    """Unlike the plain pipeline, this also cross-fits and calibrates."""
    tweets, model = Tweets.of(texts), make_recipe("auto").fit(gold.text, gold.label)
    y = np.searchsorted(model.classes_, gold.label)
    chances = model.predict_proba(tweets)
    spreads = spread(chances[:, :2], np.zeros(len(chances), int), np.ones(len(chances)))
    candidates = Candidates(chances, spreads, tweets.__getitem__, np.arange(len(y)), y)
    return np.argsort(scores("mixed", candidates, np.random.default_rng(0))["estimate"])


def timed(work, *arguments):
    started, processor = time.perf_counter(), time.process_time()
    with threadpool_limits(1):
        work(*arguments)
    return time.perf_counter() - started, time.process_time() - processor


def command(settings, *arguments):
    """Seconds, CPU seconds, and the peak MB of the command with its children and of the largest of them."""
    started, processor, peak, largest = time.perf_counter(), sum(os.times()[2:4]), 0, 0
    process = psutil.Popen(
        [sys.executable, "-m", "webapp", *map(str, arguments)],
        env=os.environ | settings.as_environment(),
        stdout=DEVNULL,
        stderr=DEVNULL,
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            sizes = [each.memory_info().rss for each in (process, *process.children())]
            peak, largest = max(peak, sum(sizes)), max(largest, *sizes)
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"tagvote {arguments[0]} failed.")
    return time.perf_counter() - started, sum(os.times()[2:4]) - processor, peak / 2**20, largest / 2**20


def time_library(table):
    gold, texts = table[:LABELLED], table.text[LABELLED : LABELLED + 100_000]
    plain, ours = (timed(work, gold, texts) for work in (plain_pipeline, auto))
    print(
        f"| Library, {LABELLED:,} labels and {len(texts):,} tweets | Seconds | CPU seconds |\n|---|---|---|"
    )
    print(f"| Plain character TF-IDF pipeline | {plain[0]:.1f} | {plain[1]:.1f} |")
    print(f"| auto | {ours[0]:.1f} | {ours[1]:.1f} |")
    print(f"| Ratio | {plain[0] / ours[0]:.1f} | {plain[1] / ours[1]:.1f} |\n", flush=True)


def time_commands(table):
    print(f"| Command, {LABELLED:,} labels and {len(table):,} tweets | Seconds | CPU seconds | Peak MB |")
    print("|---|---|---|---|")
    with TemporaryDirectory() as name:
        folder = Path(name)
        settings, file = Settings(folder / "data"), folder / "tweets.csv"
        table.assign(label=table.label.where(table.index < LABELLED, "")).to_csv(file, index_label="id")
        studies.tagvote(settings, "new", "speed", "--labels", ",".join(sorted(set(table.label))))
        studies.tagvote(settings, "import", "speed", file, "--label", "label")
        for arguments in (("train", "speed"), ("classify", "speed", file, "-o", folder / "out.csv")):
            seconds, processor, megabytes, _ = command(settings, *arguments)
            print(f"| {arguments[0]} | {seconds:.1f} | {processor:.1f} | {megabytes:,.0f} |", flush=True)


def with_targets(table):
    """The twelve commonest capitalised words and handles stand in for candidates."""
    words = table.text[:LABELLED].str.findall(r"(?<= )(?:@\w{4,}|[A-Z][a-z]{4,})").explode().value_counts()
    return [Target(word) for word in words.index[:12]] or [Target("nobody")]


def time_scoring(files):
    """What each post of an attached folder goes through. Each run loads the model anew."""
    sets = {file.name: texts_in(file) for file in files} or {"Made up": corpus(50_000, None).text}
    if len(sets) > 1:
        sets["All, shuffled"] = pd.concat(sets.values()).drop_duplicates().sample(frac=1, random_state=0)
    print("| Distinct tweets | Tweets | Characters | µs: fingerprint | match | predict | A CPU second |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, column in sets.items():
        texts, targets = column.tolist(), with_targets(column.to_frame("text"))
        names = np.array([target.name for target in targets], object)
        about = names[Matcher(targets).match(texts).argmax(axis=1)]
        gold = {"text": texts[:LABELLED], "target": about[:LABELLED]}
        labels = np.arange(len(gold["text"])) % 3  # What they are makes no difference to the time.
        stored = dump_model(make_recipe("auto", targets=dict.fromkeys(names, ())).fit(gold, labels))
        runs = [scoring_seconds(load_model(stored), Matcher(targets), texts, about) for _ in range(3)]
        each = np.median(runs, axis=0) / len(texts)
        steps = " | ".join(f"{seconds * 1e6:.1f}" for seconds in each)
        print(
            f"| {name} | {len(texts):,} | {column.str.len().mean():.0f} | {steps} | {1 / each.sum():,.0f} |"
        )
    print()


def scoring_seconds(model, matcher, texts, about):
    model.predict_proba([""])  # A worker prepares a model once, however many tweets follow.
    seconds = np.zeros(3)
    for start in range(0, len(texts), BATCH):
        batch = {"text": texts[start : start + BATCH], "target": about[start : start + BATCH]}
        steps = (text_hashes, batch["text"]), (matcher.match, batch["text"]), (model.predict_proba, batch)
        for place, (work, given) in enumerate(steps):
            started = time.process_time()
            work(given)
            seconds[place] += time.process_time() - started
    return seconds


def texts_in(file):
    return pd.concat(read_posts(file)).text.drop_duplicates()


def time_folder(table, rows):
    """One file with one row group, which is the worst case for memory. Each text has a link of its own."""
    print(f"| `classify`, a folder of {rows:,} tweets | Seconds | CPU seconds | Largest process, MB |")
    print("|---|--:|--:|--:|")
    with TemporaryDirectory() as name:
        folder = Path(name)
        settings, gold = Settings(folder / "data"), folder / "gold.csv"
        table[:LABELLED].to_csv(gold, index_label="id")
        studies.tagvote(settings, "new", "speed", "--labels", ",".join(sorted(set(table.label))))
        studies.tagvote(settings, "import", "speed", gold, "--label", "label")
        studies.tagvote(settings, "train", "speed")
        ids = pd.Series(np.arange(rows) + 10**18)
        texts = table.text.take(np.arange(rows) % len(table)).reset_index(drop=True)
        times = pd.to_datetime(np.arange(rows) + 1_700_000_000, unit="s", utc=True)
        posts = pd.DataFrame({"id": ids, "text": texts + " https://t.co/" + ids.astype("str").str[-10:]})
        (folder / "posts").mkdir()
        posts.assign(created_at=times).to_parquet(folder / "posts" / "all.parquet", row_group_size=rows)
        for title, workers in (("1 worker", 1), ("2 workers", 2), ("Again, with nothing new", 2)):
            arguments = ("speed", folder / "posts", "-o", folder / f"out-{workers}", "--workers", workers)
            seconds, processor, _, largest = command(settings, "classify", *arguments)
            print(f"| {title} | {seconds:.1f} | {processor:.1f} | {largest:,.0f} |", flush=True)


def time_papers(table):
    print(f"| Recipe, {PAPER_LABELS:,} labels | CPU seconds to fit | With cross-fitting |\n|---|---|---|")
    tweets, y = Tweets.of(table[:PAPER_LABELS]), table.label[:PAPER_LABELS].to_numpy(str)
    for name in summaries():
        if name not in ("encoder", "finetune", "keywords", "tass-5", "tass-10"):
            model = make_recipe(name)
            fit = timed(lambda model=model: model.fit(tweets, y).predict(tweets[:1]))[1]
            print(f"| {name} | {fit:.1f} | {fit + timed(model.held_out, tweets, y)[1]:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a CSV with the columns text, and label or sentiment")
    parser.add_argument("--items", type=int, default=100_000, help="tweets for the commands")
    parser.add_argument(
        "--only",
        choices=["library", "commands", "papers", "scoring", "folder"],
        help="papers takes several minutes",
    )
    parser.add_argument("--texts", type=Path, nargs="+", default=[], help="files of real tweets for scoring")
    parser.add_argument("--rows", type=int, default=2_000_000, help="tweets for folder")
    arguments = parser.parse_args()
    os.environ["TAGVOTE_ENCODER"] = "off"
    if arguments.only == "papers":
        time_papers(corpus(PAPER_LABELS, arguments.data))
    if arguments.only == "scoring":
        time_scoring(arguments.texts)
    if arguments.only == "folder":
        time_folder(corpus(min(arguments.rows, 500_000), arguments.data), arguments.rows)
    if arguments.only in (None, "library"):
        time_library(corpus(LABELLED + 100_000, arguments.data))
    if arguments.only in (None, "commands"):
        time_commands(corpus(arguments.items, arguments.data))


if __name__ == "__main__":
    main()
