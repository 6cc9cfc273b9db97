"""Chooses an annotator's next item: one that others have started if there is any, else a new one.

Started items wait in a queue. Each annotator keeps a bookmark in it and only moves forward, so a click never
passes the same items twice, however far ahead of the others they are.
"""

from random import Random
from typing import Any

from labeling import assignment
from webapp.db.database import writing
from webapp.db.tables.projects import Project
from webapp.gold import tallies
from webapp.sampling import lineups
from webapp.voting.queries import claims
from webapp.voting.queries.answers import Progress

# Bookmarks trail the clock by this much (microseconds), for transactions that have not committed yet.
_TRAIL = 50_000
# New items that one claim may open in search of the annotator's region, while the queue is this short.
_REGION_TRIES = 8
_REGION_BACKLOG = 100
# New items that may turn out to be settled already, or the annotator's own, before a click gives up.
_MOST_OPENED = 200


def free_overdue(project: Project, now: float) -> None:
    if overdue := claims.overdue(project, now):
        with writing(background=True):
            claims.expire(project, overdue, now)


class Dealer:
    def __init__(self, project: Project, progress: Progress, rng: Random, now: float) -> None:
        self.project, self.progress, self.rng, self.now = project, progress, rng, now

    def top_up(self, wanted: int) -> None:
        """Renew the annotator's claims, and deal more until they hold `wanted` or their quota is covered."""
        held = claims.renew(self.project, self.progress.id, self.now)
        if (room := self.progress.room) is not None:
            wanted = min(wanted, room)
            if held > room:  # they labelled an item that they had skipped, or the quota was lowered
                claims.release(self.project, self.progress, keep=room)
        for count in range(held, wanted):
            dealt = self._hidden_test() or self._work(thorough=not count)
            if dealt is None:
                return
            self.progress.issued += 1
            claims.issue(self.project, self.progress.id, *dealt, self.progress.issued, self.now)

    def _hidden_test(self) -> tuple[int, str] | None:
        stream = assignment.hidden_stream(self.rng, self.project.repeat_share, self.project.check_share)
        # Tests come only among real work, or asking again would turn "all done" back into a tweet.
        if stream is None or not self._work_remains():
            return None
        item = None
        if stream == "repeat" and (ordinal := assignment.repeat_ordinal(self.rng, self.progress.issued)):
            item = claims.repeatable(self.progress.id, ordinal)
        elif stream == "check":
            item = claims.unseen_check(self.project, self.progress.id)
        return (item, stream) if item else None

    def _work_remains(self) -> bool:
        return lineups.any_left(self.project) or bool(self._first_in_queue(self._bookmark(None), None))

    def _bookmark(self, region: str | None) -> int:
        return self.progress.bookmarks.get(_queue_name(region), 0)

    def _first_in_queue(self, after: int, region: str | None) -> Any:
        return claims.first_in_queue(self.project, self.progress.id, after, region)

    def _work(self, thorough: bool) -> tuple[int, str] | None:
        """An item and its stream. `thorough` also looks behind the bookmarks, and among overdue claims."""
        item = None
        if self.progress.region and self.rng.random() >= assignment.CROSS_REGION_SHARE:
            item = self._from_queue(self.progress.region) or self._new_from_own_region()
        item = item or self._from_queue(None) or self._new()
        if item is None and thorough:
            free_overdue(self.project, self.now)
            self.progress.bookmarks.clear()
            item = self._from_queue(None)
        return (item, "sample") if item else None

    def _from_queue(self, region: str | None) -> int | None:
        after, bookmark = self._bookmark(region), tallies.queue_time() - _TRAIL
        item = None
        while not item and (entry := self._first_in_queue(after, region)):
            # Stay before the first candidate, in case somebody else has it locked just now.
            bookmark = min(bookmark, entry.queued - 1)
            after = entry.queued
            item = self._take(entry.item_id)
        self.progress.bookmarks[_queue_name(region)] = bookmark
        return item

    def _new(self) -> int | None:
        for _ in range(_MOST_OPENED):
            if (tally := lineups.open_next(self.project)) is None:
                break
            if item := self._take(tally["item_id"]):
                return item
        return None

    def _new_from_own_region(self) -> int | None:
        # Items are still opened in the order of the draw. Those of other regions wait in the queue.
        room = _REGION_BACKLOG - claims.queue_length(self.project, _REGION_BACKLOG)
        for _ in range(min(_REGION_TRIES, room)):
            tally = lineups.open_next(self.project)
            if tally is None or tally["region"] is None:
                break
            if tally["region"] == self.progress.region and (item := self._take(tally["item_id"])):
                return item
        return None

    def _take(self, item_id: int) -> int | None:
        return item_id if claims.take_slot(self.progress.id, item_id) else None


def _queue_name(region: str | None) -> str:
    return f"in {region}" if region else "all"
