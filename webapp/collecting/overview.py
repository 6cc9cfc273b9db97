"""How each collector is doing, as the page, the API and the command show it."""

import time
from typing import Any

from webapp.collecting import allowed, collectors, deletions, inbox, moving
from webapp.collecting.filtering import Choices
from webapp.corpus import gaps
from webapp.db.tables.collecting import Collector
from webapp.db.tables.projects import Project
from webapp.runner import job_queue

COLLECTING, STARTING, NO_WORKER, TROUBLE = "collecting", "starting", "no worker", "in trouble"
STATES = (COLLECTING, STARTING, NO_WORKER, TROUBLE, collectors.PAUSED, collectors.RESTORED, "archived")
TOTALS = ("events", "posts", "deleted", "edited")
# A worker looks for jobs ten times a second, and asks its watchers every two seconds.
PATIENCE_SECONDS = 4.0
_SHOWN_WORDS = 8


def described(project: Project) -> list[dict[str, Any]]:
    missed = gaps.of(project)
    return [_describe(project, each, missed) for each in collectors.listed(project)]


def of(project: Project, collector: Collector) -> dict[str, Any]:
    return _describe(project, collector, gaps.of(project))


def count_stuck(project: Project) -> int:
    """Those that nobody paused, and that are not collecting all that they should."""
    states = (_state(project, each)[0] for each in collectors.listed(project))
    return sum(state in (NO_WORKER, TROUBLE, collectors.RESTORED) for state in states)


def _describe(project: Project, collector: Collector, missed: list[gaps.Missed]) -> dict[str, Any]:
    choices, (state, trouble) = Choices(**collector.filter), _state(project, collector)
    wanted, is_running = choices.filter_in(project, collector.kind), state in (COLLECTING, TROUBLE)
    return {
        "id": collector.id,
        "kind": collector.kind,
        "title": collectors.title_of(collector),
        "source": allowed.place_of(collectors.settings_of(collector)),
        "hashtags": collector.settings.get("hashtags", []),
        "options": collector.settings.get("options", {}),
        **collector.filter,
        "filter": {"words": list(wanted.words), "languages": list(wanted.languages)},
        "state": state,
        "trouble": trouble,
        "events_a_second": collector.events_a_second * is_running,
        "posts_a_minute": collector.posts_a_minute * is_running,
        "last_post_at": collector.last_post_at,
        **{name: getattr(collector, name) for name in TOTALS},
        "waiting": inbox.size(collector.id),
        "gaps": [gap._asdict() for gap in missed if gap.collector == collector.id],
    }


def _state(project: Project, collector: Collector) -> tuple[str, str | None]:
    if collector.status != collectors.ON or project.status == "archived":
        return "archived" if project.status == "archived" else collector.status, None
    job, now = collectors.job_of(collector), time.time()
    if job is None or (job.status == "running" and job_queue.is_dead(job)):
        return NO_WORKER, collector.trouble
    if job.status == "running":
        trouble = collector.trouble or _failure(project)
        return TROUBLE if trouble else COLLECTING, trouble
    ended = job.finished_at or job.created_at
    if job.status == "failed" and now < ended + collectors.RETRY_SECONDS + PATIENCE_SECONDS:
        return TROUBLE, job.message
    return STARTING if now < ended + PATIENCE_SECONDS else NO_WORKER, collector.trouble


def _failure(project: Project) -> str | None:
    for kind, work in ((moving.JOB, "Moving the inbox"), (deletions.JOB, "Erasing deleted posts")):
        if (job := job_queue.latest(project.id, kind)) and job.status == "failed":
            return f"{work} failed, and will be tried again. {job.message}"
    return None


def filter_in_words(shown: dict[str, Any]) -> str:
    languages = shown["filter"]["languages"]
    spellings: dict[str, str] = {}
    for word in shown["filter"]["words"]:
        spellings.setdefault(word.casefold(), word)
    words = list(spellings.values())
    said = "posts" if words else "every post"
    if shown["hashtags"]:
        said += f" tagged #{' or #'.join(shown['hashtags'])}"
    said += f" in the language {' or '.join(languages)}" if languages else " in any language"
    more = f" and {len(words) - _SHOWN_WORDS:,} more" if words[_SHOWN_WORDS:] else ""
    return f"Keeps {said}" + (
        f" that mention one of: {', '.join(words[:_SHOWN_WORDS])}{more}." if words else "."
    )
