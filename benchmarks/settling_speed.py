"""Settling a million stored votes from 10,000 annotators, and the pages that show the result."""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextvars import Context
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import numpy as np

from benchmarks.simulated_crowd import simulate_votes
from benchmarks.stored_crowd import store_votes
from webapp.actions import memberships, new_project, overruling, settling
from webapp.app import create_app
from webapp.settings import Settings
from webapp.store import exclusions, identities, projects
from webapp.store.database import db, writing
from webapp.store.tables.people import User


def fill(settings: Settings, n_votes: int) -> None:
    rng = np.random.default_rng(0)
    skills = rng.uniform(0.6, 0.95, max(n_votes // 100, 5))
    skills[::20] = 0
    votes, _ = simulate_votes(list(skills), n_votes // 3, 3, (0.25,) * 4)
    with create_app(settings).app_context():
        project = new_project.create("study", "election")
        store_votes(project, votes, ["Ash", "Birch", "Cedar"], "sample", rng.integers(1000, 9000, len(votes)))


def report(name: str, work: Callable[[], object]) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    peak = getrusage(RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"| {name} | {time.perf_counter() - wall:.3f} | {time.process_time() - cpu:.3f} | {peak:.0f} |",
        flush=True,
    )


def measure(settings: Settings) -> None:
    app = create_app(settings)
    print("| Step | Seconds | CPU seconds | Peak MB so far |\n|---|---|---|---|")
    with app.app_context():
        project = projects.named("study")
        report("Settle for the first time, writing every item", partial(settling.settle, project))
        member = exclusions.member(project, "voter-1")
        overruling.rule(project, None, member, "discard")
        report("Settle again after a ruling", partial(settling.settle, project))
        user = User(name="chief", folded_name=identities.fold("chief"))
        with writing():
            db.session.add(user)
        memberships.add(project, "chief", "coordinator", user)
        sign_in, person = user.get_id(), f"annotators/{member.id}"
    client = app.test_client()
    with client.session_transaction() as session:
        session["_user_id"] = sign_in

    def fetch(path: str) -> None:
        if (status := Context().run(client.get, path).status_code) != 200:
            raise SystemExit(f"{path} answered {status}.")

    pages = ("dashboard", "agreement", "annotators", person, "review?queue=split")
    for path in (*(f"/p/study/{page}" for page in pages), "/api/v1/projects/study/agreement"):
        fetch(path)
        report(f"`{path}`", partial(fetch, path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--votes", type=int, default=1_000_000)
    n_votes = parser.parse_args().votes
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data=Path(folder))
        # In a process of its own, so that making the votes does not count toward the peak.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(fill, settings, n_votes).result()
        measure(settings)


if __name__ == "__main__":
    main()
