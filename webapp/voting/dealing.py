"""Chooses an annotator's next item: one that others have started if there is any, else a new one.

Started items wait in a queue. Each annotator keeps a bookmark in it and only moves forward, so a click never
passes the same items twice, however far ahead of the others they are.
"""

from collections.abc import Callable
from itertools import islice
from random import Random

from labeling import assignment
from webapp.db.database import writing
from webapp.db.pipeline import Statement
from webapp.db.tables.projects import Project
from webapp.gold import queue_entries
from webapp.sampling import opening
from webapp.voting.queries import claims
from webapp.voting.queries.answers import Progress
from webapp.voting.queries.claims import Work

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
        self._counted = claims.count_held(project, progress.id)
        self._ahead: _Search | None = None

    def look_ahead(self, lineup: Statement) -> None:
        """Ask now for what the first claim needs, which is all that most clicks need."""
        opener = opening.Opener(self.project, lineup)
        opener.look_ahead()
        self._ahead = _Search(self.project, self.progress, self.rng, opener)

    def top_up(self, wanted: int) -> int:
        """Renew the annotator's claims, and deal more until they hold `wanted` or their quota is covered.

        Returns how many they hold.
        """
        held = claims.renew(self.project, self.progress.id, self._counted, self.now)
        if (room := self.progress.room) is not None:
            wanted = min(wanted, room)
            if held > room:  # they labelled an item that they had skipped, or the quota was lowered
                claims.release(self.project, self.progress, keep=room)
                held = room
        while held < wanted and (work := self._next(thorough=not held)):
            self.progress.issued += 1
            claims.issue(self.project, self.progress.id, work, self.progress.issued, self.now)
            held += 1
        return held

    def _next(self, thorough: bool) -> Work | None:
        """`thorough` also looks behind the bookmarks, and among overdue claims."""
        search, self._ahead = self._ahead, None
        if search is None:
            opener = opening.Opener(self.project, opening.ask_for_lineup(self.project.id))
            search = _Search(self.project, self.progress, self.rng, opener)
        work = search.hidden_test() or search.work()
        if work is None and thorough:
            free_overdue(self.project, self.now)
            self.progress.bookmarks.clear()
            work = search.from_queue(None)
        return work


class _Search:
    """For one claim. It asks at once for the first of each kind of item, and takes the best."""

    def __init__(self, project: Project, progress: Progress, rng: Random, opener: opening.Opener) -> None:
        self.project, self.progress, self._opener = project, progress, opener
        self._began = queue_entries.clock()
        self._opened = self._opener.open_each(lambda item_id: claims.try_lock(project, progress.id, item_id))
        self._test = self._ask_for_test(rng)
        keeps_to_region = progress.region and rng.random() >= assignment.CROSS_REGION_SHARE
        self._region = progress.region if keeps_to_region else None
        self._backlog = claims.queue_length(project, _REGION_BACKLOG) if self._region else None
        self._first = {each: self._after(self._bookmark(each), each) for each in {self._region, None}}

    def _ask_for_test(self, rng: Random) -> Callable[[], Work | None] | None:
        stream = assignment.hidden_stream(rng, self.project.repeat_share, self.project.check_share)
        if stream == "check":
            return claims.unseen_check(self.project, self.progress.id)
        ordinal = assignment.repeat_ordinal(rng, self.progress.issued) if stream else None
        return claims.repeatable(self.project, self.progress.id, ordinal) if ordinal else None

    def hidden_test(self) -> Work | None:
        # Tests come only among real work, or asking again would turn "all done" back into a tweet.
        return self._test() if self._test and (self._opener.any_left or self._first[None].row()) else None

    def work(self) -> Work | None:
        own = self._region and (self.from_queue(self._region) or self._new_from_own_region())
        return own or self.from_queue(None) or self._new()

    def _bookmark(self, region: str | None) -> int:
        return self.progress.bookmarks.get(_queue_name(region), 0)

    def _after(self, queued: int, region: str | None) -> Statement:
        return claims.first_in_queue(self.project, self.progress.id, queued, region)

    def from_queue(self, region: str | None) -> Work | None:
        first = self._first.pop(region, None) or self._after(self._bookmark(region), region)
        bookmark, work = self._began - _TRAIL, None
        while not work and (entry := first.row()):
            # Stay before the first candidate, in case somebody else has it locked just now.
            bookmark = min(bookmark, entry.queued - 1)
            if not (work := claims.take_queued(self.project, entry)):
                first = self._after(entry.queued, region)
        self.progress.bookmarks[_queue_name(region)] = bookmark
        return work

    def _new(self) -> Work | None:
        for entry, locked in islice(self._opened, _MOST_OPENED):
            if work := claims.take_opened(self.project, entry, locked):
                return work
        return None

    def _new_from_own_region(self) -> Work | None:
        # Items are still opened in the order of the draw. Those of other regions wait in the queue.
        room = _REGION_BACKLOG - self._backlog.value() if self._backlog else 0
        for entry, locked in islice(self._opened, min(_REGION_TRIES, room)):
            self._first.pop(None, None)
            if entry["region"] is None:
                break
            if entry["region"] == self._region and (work := claims.take_opened(self.project, entry, locked)):
                return work
        return None


def _queue_name(region: str | None) -> str:
    return f"in {region}" if region else "all"
