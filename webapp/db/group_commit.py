"""Clicks that wait at the same time share a transaction, and one flush to disk.

The thread that comes first does the work of all who are waiting. So the busier the server, the cheaper a
click, and a backlog drains quickly.
"""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from flask import current_app
from sqlalchemy.exc import OperationalError

from webapp.db import giving_way
from webapp.db.database import db, is_writing, on_postgres, settings, writing

Call = TypeVar("Call")
Result = TypeVar("Result")

# On PostgreSQL a group may be waiting for one locked row. After this long, the next group goes ahead.
PATIENCE_SECONDS = 0.25


class _Turn(NamedTuple):
    call: Any
    caller: Hashable
    outcome: Future[Any]


def run(action: Callable[[Sequence[Call]], Sequence[Result]], call: Call, caller: Hashable) -> Result:
    """`action([call])[0]`, once it is on disk.

    The action may get others' calls too, on another thread, but never two of one caller.
    """
    if is_writing():
        return action([call])[0]
    groups = current_app.extensions.setdefault(__name__, {})
    return (groups.get(action) or groups.setdefault(action, _Group(action))).run(
        _Turn(call, caller, Future())
    )


class _Group:
    def __init__(self, action: Callable[[Sequence[Any]], Sequence[Any]]) -> None:
        self.action = action
        self.changed = threading.Condition()
        self.waiting: list[_Turn] = []
        self.leader: _Turn | None = None

    def run(self, own: _Turn) -> Any:
        patience = PATIENCE_SECONDS if on_postgres() else None
        if self.leader and on_postgres():
            db.session.commit()  # Frees the connection, so that a few with ready plans do all the work.
        with self.changed:
            self.waiting.append(own)
            self.changed.wait_for(lambda: own.outcome.done() or not self.leader, patience)
            is_leader = any(turn is own for turn in self.waiting)
            if is_leader:
                self.waiting, self.leader = [turn for turn in self.waiting if turn is not own], own
        if is_leader:
            try:
                self._commit([own], with_others=True)
            finally:
                with self.changed:
                    self.leader = None if self.leader is own else self.leader
                    self.changed.notify_all()
        return own.outcome.result()

    def _commit(self, turns: list[_Turn], with_others: bool = False) -> None:
        try:
            # SQLite's lock comes first, since more calls arrive while it is awaited.
            with giving_way.urgent(settings().data) if on_postgres() else writing(keep_loaded=True):
                if with_others:
                    turns, with_others = self._joined_by_waiting(turns[0]), False
                results = self.action([turn.call for turn in turns])
        except Exception as error:
            turns = self._joined_by_waiting(turns[0]) if with_others else turns
            for turn in turns:
                # One call's fault must not take the others with it. The database's is everybody's.
                if len(turns) == 1 or isinstance(error, OperationalError):
                    turn.outcome.set_exception(error)
                else:
                    self._commit([turn])
        else:
            for turn, result in zip(turns, results, strict=True):
                turn.outcome.set_result(result)

    def _joined_by_waiting(self, own: _Turn) -> list[_Turn]:
        with self.changed:
            turns = {own.caller: own}
            self.waiting = [turn for turn in self.waiting if turns.setdefault(turn.caller, turn) is not turn]
        return list(turns.values())
