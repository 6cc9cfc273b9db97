"""How long estimates take on a small and a large made-up study: the job, the page, the API and the command.

Each has 4 targets, 8 regions, 90 days, a trained model, and three votes on each item of its sample.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import studies
from tests.support.site import Site
from webapp.estimates import estimates, stored_estimates
from webapp.installation import close_installation, open_installation
from webapp.projects import projects

SAMPLE = 20_000
_PAGE = f"/p/{studies.PROJECT}/estimates"
_ADDRESSES = {
    "Page": _PAGE,
    "Page, by day in one region": f"{_PAGE}?period=day&region=Region+1",
    "Chart over time": f"{_PAGE}/time.svg",
    "Excel table by week": f"{_PAGE}/table.xlsx?period=week",
    "Report": f"{_PAGE}/report.html",
    "API by week": f"/api/v1/projects/{studies.PROJECT}/estimates?period=week",
}


def seconds(work: Callable[[], object], times: int = 1) -> float:
    laps = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        laps.append(time.perf_counter() - start)
    return statistics.median(laps)


def measure(folder: Path, items: int) -> dict[str, float]:
    settings = studies.build(folder, items, voted=SAMPLE).settings
    studies.tagvote(settings, "train", studies.PROJECT)
    command = (settings, "estimate", studies.PROJECT, "--period", "week", "--json")
    found = {"Command by week, nothing stored": studies.tagvote(*command)}
    app = open_installation(settings)
    with app.app_context():
        site, project = Site(app), projects.named(studies.PROJECT)
        client = site.client(site.member(project, "Reader", "researcher"))
        estimator = estimates.estimator_for(project, estimates.choices_of(project))
        found["Library by week and region"] = seconds(lambda: estimator.table("week"))
        found["Job: every period and region"] = seconds(lambda: stored_estimates.current(project))

        def fetch(address: str) -> None:
            if (status := client.get(address).status_code) != 200:
                raise SystemExit(f"{address} answered {status}.")

        for name, address in _ADDRESSES.items():
            found[name] = seconds(lambda address=address: fetch(address), times=3)
    close_installation(app)
    return found | {"Command by week, stored": studies.tagvote(*command)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    sizes = (2 * SAMPLE, parser.parse_args().items)
    os.environ["TAGVOTE_ENCODER"] = "off"
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(Path(folder, str(place)), size) for place, size in enumerate(sizes))
    print(f"| Task | {sizes[0]:,} items | {sizes[1]:,} items | Ratio |\n|---|--:|--:|--:|")
    for task in small:
        print(f"| {task} | {small[task]:.3f} s | {large[task]:.3f} s | {large[task] / small[task]:.1f} |")


if __name__ == "__main__":
    main()
