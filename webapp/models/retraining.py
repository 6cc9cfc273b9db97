"""When a project is due for a new model, or for new predictions, without anybody asking."""

import time

from webapp.db import summaries
from webapp.db.tables.projects import Project
from webapp.models import models
from webapp.models.queries import training_data
from webapp.runner import execution, job_queue

FIRST_GOLD = 30
GROWTH = 0.1
SMALLEST_GROWTH = 20
# A smaller change in the gold is taken up after this long.
STALE_SECONDS = 1800
# Resting this many times as long as the last training took leaves the processor to the clicks.
REST = 6
SHORTEST_REST_SECONDS = 20

# For each project: the state at which its gold was last counted, and when to count again.
_looked: dict[tuple[int, int], tuple[str, float, training_data.GoldState]] = {}


def note_attempt(project: Project) -> None:
    gold = training_data.gold_state(project)
    tried = {"tried_gold": gold.items, "tried_checksum": gold.checksum, "tried_excluded": gold.excluded}
    models.change_settings(project, **tried)


def request_if_due(project: Project, now: float) -> None:
    if any(job.kind in ("train", "rank") for job in job_queue.active(project.id)):
        return
    settings, model = models.settings_of(project), models.active(project)
    if settings.automatic and _gold_has_moved(project, now):
        note_attempt(project)
        execution.request("train", project, seed=model.seed if model else 0, automatic=True)
    elif model and (corpus := training_data.corpus_state(project)) not in (
        model.corpus,
        settings.tried_corpus,
    ):
        models.change_settings(project, tried_corpus=corpus)
        execution.request("rank", project)


def _gold_has_moved(project: Project, now: float) -> bool:
    last = job_queue.latest(project.id, "train")
    idle = now - last.finished_at if last and last.finished_at else STALE_SECONDS
    took = last.finished_at - last.started_at if last and last.finished_at and last.started_at else 0
    if last and idle < max(REST * took, SHORTEST_REST_SECONDS):
        return False
    gold, tried = _gold_state(project, now), models.settings_of(project)
    if gold.items < FIRST_GOLD or gold.labels < 2 or gold.checksum == tried.tried_checksum:
        return False
    grown = abs(gold.items - tried.tried_gold) >= max(SMALLEST_GROWTH, GROWTH * tried.tried_gold)
    return grown or gold.excluded != tried.tried_excluded or idle >= STALE_SECONDS


def _gold_state(project: Project, now: float) -> training_data.GoldState:
    """Counting reads every tally, so it waits for a change and takes a small share of the time."""
    key = (project.id, project.salt)
    settled_at = getattr(job_queue.latest(project.id, "settle"), "finished_at", 0)
    stamp = f"{summaries.current_stamp(project)} {settled_at}"
    if key not in _looked or (stamp != _looked[key][0] and now >= _looked[key][1]):
        started = time.perf_counter()
        gold = training_data.gold_state(project)
        _looked[key] = (stamp, now + 50 * (time.perf_counter() - started), gold)
    return _looked[key][2]
