"""Clicks that wait for SQLite's one writer at the same time share a transaction, and one flush to disk.

The thread that comes first does the work of all who are waiting once it has the lock. So the busier the
server, the cheaper a click, and a backlog drains quickly.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from flask import current_app
from sqlalchemy.exc import OperationalError

from webapp.store.database import on_postgres, writing

T = TypeVar("T")
_Turn = tuple[Callable[[], Any], Future[Any]]


def run(action: Callable[[], T]) -> T:
    """Return once the action's writes are on disk. It may run on another thread, and twice if rolled back."""
    if on_postgres():
        return action()
    extensions = current_app.extensions
    return (extensions.get(__name__) or extensions.setdefault(__name__, _Group())).run(action)


class _Group:
    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.waiting: list[_Turn] = []
        self.has_leader = False

    def run(self, action: Callable[[], T]) -> T:
        outcome: Future[T] = Future()
        with self.changed:
            self.waiting.append((action, outcome))
            self.changed.wait_for(lambda: outcome.done() or not self.has_leader)
            if outcome.done():
                return outcome.result()
            self.has_leader = True
        try:
            self._lead()
        finally:
            with self.changed:
                self.has_leader = False
                self.changed.notify_all()
        return outcome.result()

    def _lead(self) -> None:
        turns: list[_Turn] = []
        try:
            with writing(keep_loaded=True):
                turns = self._take_waiting()
                results = [action() for action, _ in turns]
        except OperationalError as error:
            for _, outcome in turns or self._take_waiting():
                outcome.set_exception(error)
        except Exception:
            # One click's fault must not take the others with it.
            for turn in turns or self._take_waiting():
                _run_alone(*turn)
        else:
            for (_, outcome), result in zip(turns, results, strict=True):
                outcome.set_result(result)

    def _take_waiting(self) -> list[_Turn]:
        with self.changed:
            turns, self.waiting = self.waiting, []
        return turns


def _run_alone(action: Callable[[], T], outcome: Future[T]) -> None:
    try:
        with writing(keep_loaded=True):
            result = action()
    except Exception as error:
        outcome.set_exception(error)
    else:
        outcome.set_result(result)
