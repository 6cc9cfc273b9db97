"""How a feature's `jobs.py` declares a kind of job, and when one is due."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from webapp.db.database import db
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.discovery import doors
from webapp.projects import questions

Progress = Callable[[float, str], None]


class Cancelled(Exception):
    """Raised inside a job that was cancelled, or that another worker has taken over."""


@dataclass
class Run:
    """One attempt at a job, as its handler sees it."""

    id: int
    project: Project
    arguments: dict[str, Any]
    # Cheap enough to call often. This is also where a cancelled job stops.
    progress: Progress

    @property
    def actor(self) -> Member | None:
        """Who asked for the job, if its arguments say."""
        return db.session.get(Member, self.arguments["actor"]) if self.arguments.get("actor") else None


Handler = Callable[[Run], dict[str, Any] | None]
Watcher = Callable[[Project], None]


@dataclass(frozen=True)
class Kind:
    handler: Handler
    mutex: str | None
    role: str
    fits_models: bool = False
    while_archived: bool = False
    endless: bool = False


KINDS: dict[str, Kind] = {}
WATCHERS: list[Watcher] = []


@functools.cache
def load() -> None:
    """Fill `KINDS` and `WATCHERS`. Left until needed, since most commands run no job."""
    doors("jobs")


def kind_named(name: str) -> Kind:
    load()
    return KINDS[name]


def job(
    name: str,
    *,
    mutex: str | None,
    role: str = "coordinator",
    fits_models: bool = False,
    while_archived: bool = False,
    endless: bool = False,
) -> Callable[[Handler], Handler]:
    """Declare a job. Its handler must be safe to run again after a kill.

    - `mutex`: a project runs only one job with this name at a time. It may name an argument, as in `{id}`.
    - `role`: who may cancel it.
    - `fits_models`: it never runs in a web process.
    - `while_archived`: it only derives results, so an archived project may run it.
    - `endless`: it runs until it is told to stop, so it takes none of a worker's slots and seldom reports.
    """

    def register(handler: Handler) -> Handler:
        KINDS[name] = Kind(handler, mutex, role, fits_models, while_archived, endless)
        return handler

    return register


def watcher(check: Watcher) -> Watcher:
    """Workers call this every few seconds for each project that is not archived. It may request jobs."""
    WATCHERS.append(check)
    return check


def watcher_of_each_variable(check: Watcher) -> Watcher:
    @functools.wraps(check)
    def check_each(project: Project) -> None:
        for each in questions.every(project):
            check(each)

    return watcher(check_each)
