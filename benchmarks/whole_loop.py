"""The whole loop on a real labelled file, through the commands and the API of a running server.

Simulated annotators answer from the file's labels with some noise, and one clicks at random. The file needs
the columns text, sentiment (positive, neutral, negative) and candidate.
"""

import argparse
import csv
import json
import random
import time
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

from benchmarks.clicking import print_table
from benchmarks.studies import PROJECT, opened, tagvote
from labeling.corpus.copies import text_hashes
from labeling.corpus.targets import means_no_target
from tests.support.processes import Server
from webapp.config import Settings
from webapp.members import members
from webapp.models import training
from webapp.quality import crowd_reports

LABELS = ["positive", "neutral", "negative"]
# The chance of answering at random instead of from the file.
NOISE = {"noise 10%": 0.1, "noise 15%": 0.15, "noise 20%": 0.2, "noise 30%": 0.3, "random": 1.0}


def read(file):
    with file.open(encoding="utf-8-sig", newline="") as rows:
        return list(csv.DictReader(rows))


def truths(file):
    """An item's commonest label among its copies."""
    seen = defaultdict(Counter)
    rows = read(file)
    for key, row in zip(text_hashes([row["text"] for row in rows]), rows, strict=True):
        seen[key, "" if means_no_target(row["candidate"]) else row["candidate"]][
            row["sentiment"].lower()
        ] += 1
    return lambda item: seen[text_hashes([item["text"]])[0], item["target"] or ""].most_common(1)[0][0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=1500, help="Votes that each annotator offers.")
    arguments = parser.parse_args()
    truth, rng = truths(arguments.data), random.Random(0)
    with TemporaryDirectory() as folder:
        settings = Settings(Path(folder, "data"))
        tagvote(settings, "new", PROJECT, "--labels", "sentiment")
        tagvote(settings, "import", PROJECT, arguments.data, "--target", "candidate")
        with Server(settings) as server, opened(settings) as project, requests.Session() as http:
            tokens = {name: members.token_for(project, name, None) for name in NOISE}
            outboxes = {name: [] for name in NOISE}
            for turn in range(arguments.rounds + 1):
                time.sleep(0.04)  # people leave the worker time to weigh and retrain
                for name, token in tokens.items():
                    answer = http.post(
                        f"{server.url}/api/v1/projects/{PROJECT}/votes",
                        headers={"Authorization": f"Bearer {token}"},
                        json={"votes": outboxes[name], "hold": int(turn < arguments.rounds)},
                    ).json()
                    outboxes[name] = [
                        {"claim": claim["claim"], "ms": 3000}
                        | {"label": rng.choice(LABELS) if rng.random() < NOISE[name] else truth(claim)}
                        for claim in answer["claims"]
                    ]
            model = training.train_now(project)
            agreement, people = crowd_reports.agreement(project), crowd_reports.annotators(project)
        tagvote(settings, "export", PROJECT, "gold", "-o", exported := Path(folder, "gold.jsonl"))
        gold = list(map(json.loads, exported.read_bytes().splitlines()))
    score = model["macro_f1"]
    figures = {
        "Votes": sum(person["votes"] for person in people),
        "Alpha of the kept annotators": agreement["alpha"],
        "Alpha with the discarded": agreement["alpha_with_excluded"],
        "Discarded": ", ".join(f"{p['name']} after {p['votes']} votes" for p in people if p["excluded"]),
        "Gold items": len(gold),
        "Gold that matches the file, %": 100 * sum(row["label"] == truth(row) for row in gold) / len(gold),
        "Macro-F1 on the sample": f"{score['value']:.2f} ({score['low']:.2f} to {score['high']:.2f})",
    }
    print_table(["Figure", "Result"], figures.items())


if __name__ == "__main__":
    main()
