"""Hands out the next items of a lineup, at the same cost however many there are."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from webapp.db.pipeline import Statement
from webapp.db.query import Query
from webapp.db.tables.projects import Project
from webapp.gold import tallies
from webapp.sampling.lineups import CHUNK, unpack

# The next item is nearly always free, so a click first asks about this few, and only then about a chunk.
_FIRST_LOOK = 4
# A click gives up after passing this many items; its progress is kept and the settle job tidies the lineup.
_MOST_PASSED = 4096

_UNFINISHED = Query(f"""
    SELECT l.id, l.position, l.size, k.items
    FROM lineups l JOIN lineup_chunks k ON k.lineup_id = l.id AND k.number = l.position / {CHUNK}
    WHERE l.project_id = :project AND l.live AND l.position < l.size""")
_CHUNK = Query("SELECT items FROM lineup_chunks WHERE lineup_id = :lineup AND number = :number")
# With NOT EXISTS, a plan made while the queue was short would read all of it.
_WAITING = Query("""
    SELECT i.id FROM items i
    WHERE i.id IN :items AND NOT i.retired AND (SELECT 1 FROM queue q WHERE q.item_id = i.id) IS NULL
      AND (SELECT count(*) FROM tallies t
           WHERE t.item_id = i.id AND t.variable IN :asked AND t.status != 'open') < :count""")
# A click skips this if another holds the row. The next one moves the position past both their items.
_ADVANCE = Query("""
    UPDATE lineups SET position = :position
    WHERE id = (SELECT id FROM lineups WHERE id = :lineup AND position < :position FOR UPDATE SKIP LOCKED)""")


class _Window(NamedTuple):
    item_ids: list[int]
    waiting: Statement


def ask_for_lineup(project_id: int) -> Statement:
    """It has no row when nothing is left."""
    return _UNFINISHED.ask(project=project_id)


class Opener:
    def __init__(self, project: Project, lineup: Statement) -> None:
        self._project, self._asked = project, lineup
        self._first: _Window | None = None

    @cached_property
    def _lineup(self) -> Any:
        return self._asked.row()

    @property
    def any_left(self) -> bool:
        return self._lineup is not None

    def look_ahead(self) -> None:
        """Ask about the next few items, if that has not been done."""
        if self.any_left and not self._first:
            self._position = self._lineup.position
            self._first = self._window(self._lineup.items, self._position, _FIRST_LOOK)

    def open_each(self, try_lock: Callable[[int], Statement]) -> Iterator[tuple[dict[str, Any], Any]]:
        """Opens one more item at each step, and gives its queue entry and the row that `try_lock` gave."""
        self.look_ahead()
        if not self._first:
            return
        taken_up_to = self._position
        for at, item_id, is_waiting in self._upcoming(self._first):
            if is_waiting:
                locked, judging = try_lock(item_id), tallies.Judging(self._project, [item_id], opening=True)
                if not locked.row():
                    continue
            taken_up_to += taken_up_to == at
            if is_waiting:
                (entry,) = judging.save()
                self._advance(taken_up_to)
                yield entry, locked.row()
        self._advance(taken_up_to)
        # It may have been replaced a moment ago.
        again = ask_for_lineup(self._project.id)
        if (lineup := again.row()) and lineup.id != self._lineup.id:
            yield from Opener(self._project, again).open_each(try_lock)

    def _upcoming(self, window: _Window) -> Iterator[tuple[int, int, bool]]:
        """Each place from the lineup's position on, its item, and whether that waits to be handed out."""
        lineup = self._lineup
        at, end = lineup.position, min(lineup.size, lineup.position + _MOST_PASSED)
        while True:
            waiting = {row.id for row in window.waiting.rows()}
            for item_id in window.item_ids:
                yield at, item_id, item_id in waiting
                at += 1
            if at >= end or not (packed := _CHUNK.value(lineup=lineup.id, number=at // CHUNK)):
                return
            window = self._window(packed, at, CHUNK)

    def _window(self, chunk: bytes, at: int, most: int) -> _Window:
        item_ids = unpack(self._project, chunk)[at % CHUNK :][:most].tolist()
        asked = [number for number, each in self._project.codebook.variables.items() if each.question.asked]
        return _Window(item_ids, _WAITING.ask(items=item_ids, asked=asked, count=len(asked)))

    def _advance(self, position: int) -> None:
        if position > self._position:
            _ADVANCE.send(lineup=self._lineup.id, position=position)
            self._position = position
