"""What labels cost in this study: clicks, hours of work, and time on the clock.

A click is any answer that is stored: a vote, a skip, a correction, a hidden repeat or a check.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from sqlalchemy import select

from training.estimates.planner import roughly
from webapp.db import summaries
from webapp.db.database import db
from webapp.db.scanning import among
from webapp.db.tables.corpus import Item
from webapp.db.tables.labelling import Vote
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.estimates import estimates
from webapp.projects import stamps
from webapp.quality.crowd_summaries import RECENT_SECONDS, WEEK

# What is assumed until the study has figures of its own, and how many of those the assumptions weigh as.
ASSUMED_SECONDS = 8.0
_ASSUMED_EXTRA_VOTES = 0.2  # of those that the rule allows beyond the least
_ASSUMED_ITEMS = 10
_RECENT_CLICKS, _ITEMS_LOOKED_AT = 2000, 1000


class Pace(NamedTuple):
    basis: str | None  # "now" for the last ten minutes, "week", or None if nobody has labelled since
    votes_per_second: float
    seconds_per_click: float | None
    active: int


@dataclass(frozen=True)
class Effort:
    clicks_per_vote: float  # a vote is a click that helps to settle an item
    clicks_per_label: float  # for one more item of the race
    clicks_owed: float  # on items that are started, which annotators get first
    pace: Pace

    def clicks_for(self, labels: float) -> int:
        return int(roughly(labels * self.clicks_per_label + self.clicks_owed)) if labels else 0

    def hours_for(self, clicks: float) -> float:
        """Of work, whoever shares it."""
        return round(clicks * (self.pace.seconds_per_click or ASSUMED_SECONDS) / 3600, 3)


def clicks_so_far(project: Project) -> int:
    return int(stamps.of(project, "votes"))


def pace_of(measured: dict[str, Any] | None) -> Pace:
    """From the `pace` of a project's progress."""
    if not measured:
        return Pace(None, 0.0, None, 0)
    idle, seconds = time.time() - measured["last_vote"], (measured["median_ms"] or 0) / 1000 or None
    if idle < RECENT_SECONDS and measured["per_hour"]:
        return Pace("now", measured["per_hour"] / 3600, seconds, measured["active"])
    if idle < WEEK and measured["per_day"]:
        return Pace("week", measured["per_day"] / 86_400, seconds, 0)
    return Pace(None, 0.0, seconds, 0)


def measure(project: Project, choices: estimates.Choices | None = None) -> Effort:
    stored = summaries.get(project, "progress")
    progress = stored.data if stored else {}
    race = {target.id for target in (choices or estimates.choices_of(project)).race}
    recent = _recent_clicks(project)
    votes = [target for counts, target in recent if counts]
    in_race = sum(target in race for target in votes) if race else len(votes)

    per_item, owed = _votes_per_item(project, progress)
    assumed = _ASSUMED_ITEMS * per_item
    hidden = min(project.repeat_share + project.check_share, 0.9)
    per_vote = (len(recent) + assumed / (1 - hidden)) / (len(votes) + assumed)
    race_share = (in_race + assumed * _share_dealt(project, race)) / (len(votes) + assumed)
    return Effort(per_vote, per_vote * per_item / race_share, per_vote * owed, pace_of(progress.get("pace")))


def _votes_per_item(project: Project, progress: dict[str, Any]) -> tuple[float, float]:
    """What a new item is expected to take, and what the started ones still want in all."""
    least, most = project.min_votes, project.max_votes
    assumed = least + _ASSUMED_EXTRA_VOTES * (most - least)
    if not progress:
        return assumed, 0
    seen = min(max(progress["votes_per_item"] or 0, least), most)
    finished = progress["sources"][0] + progress["contested"]
    untouched = progress["items"] - progress["settled"] - progress["contested"] - progress["started"]
    owed = max(progress["votes_left"] - untouched * seen, 0)
    return (finished * seen + _ASSUMED_ITEMS * assumed) / (finished + _ASSUMED_ITEMS), owed


def _share_dealt(project: Project, race: set[int]) -> float:
    """About what part of the new items will be about somebody in the race."""
    if not race:
        return 1.0
    numbers = range(project.id_base + 1, project.last_item_id + 1)
    looked_at = Random(0).sample(numbers, min(len(numbers), _ITEMS_LOOKED_AT))
    targets = db.session.scalars(select(Item.target_id).where(among(Item.id, looked_at), ~Item.retired)).all()
    share = (sum(target in race for target in targets) + 1) / (len(targets) + 1)
    # For an estimate, only the plain random part of the draw goes to the others.
    return 1 - (1 - share) * (project.sample_share if project.purpose == "estimate" else 1)


def _recent_clicks(project: Project) -> Sequence[Any]:
    """For each of the last clicks: whether it counts toward a label, and its item's target."""
    last = select(Vote).filter_by(project_id=project.id).order_by(Vote.id.desc()).limit(_RECENT_CLICKS)
    vote = last.subquery().c
    counts = vote.current & vote.label.is_not(None) & vote.stream.not_in(("repeat", "check"))
    query = select(counts & ~Member.excluded, Item.target_id).where(vote.stream != "imported")
    query = query.join_from(vote.id.table, Member, Member.id == vote.member_id)
    return db.session.execute(query.join(Item, Item.id == vote.item_id)).all()
