"""Clicks that wait for SQLite's one writer at the same time share a transaction, and one flush to disk.

The thread that comes first does the work of all who are waiting once it has the lock. So the busier the
server, the cheaper a click, and a backlog drains quickly. docs/measurements.md has the gain.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from flask import current_app
from sqlalchemy.exc import OperationalError

from webapp.db.database import is_writing, on_postgres, writing

Call = TypeVar("Call")
Result = TypeVar("Result")
_Turn = tuple[Any, Future[Any]]


def run(action: Callable[[Sequence[Call]], Sequence[Result]], call: Call) -> Result:
    """`action([call])[0]`, once it is on disk. The action may get others' calls too, on another thread."""
    if on_postgres() or is_writing():
        return action([call])[0]
    groups = current_app.extensions.setdefault(__name__, {})
    return (groups.get(action) or groups.setdefault(action, _Group(action))).run(call)


class _Group:
    def __init__(self, action: Callable[[Sequence[Any]], Sequence[Any]]) -> None:
        self.action = action
        self.changed = threading.Condition()
        self.waiting: list[_Turn] = []
        self.has_leader = False

    def run(self, call: Any) -> Any:
        outcome: Future[Any] = Future()
        with self.changed:
            self.waiting.append((call, outcome))
            self.changed.wait_for(lambda: outcome.done() or not self.has_leader)
            if outcome.done():
                return outcome.result()
            self.has_leader = True
        try:
            self._commit([])
        finally:
            with self.changed:
                self.has_leader = False
                self.changed.notify_all()
        return outcome.result()

    def _commit(self, turns: list[_Turn]) -> None:
        """Without `turns`, those of all who are waiting."""
        try:
            with writing(keep_loaded=True):
                turns = turns or self._take_waiting()
                results = self.action([call for call, _ in turns])
        except Exception as error:
            turns = turns or self._take_waiting()
            for turn in turns:
                # One call's fault must not take the others with it. The database's is everybody's.
                if len(turns) == 1 or isinstance(error, OperationalError):
                    turn[1].set_exception(error)
                else:
                    self._commit([turn])
        else:
            for (_, outcome), result in zip(turns, results, strict=True):
                outcome.set_result(result)

    def _take_waiting(self) -> list[_Turn]:
        with self.changed:
            turns, self.waiting = self.waiting, []
        return turns
