"""Importing polls and results, and holding the estimates against them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np

from labeling.corpus.dates import ORDERS
from labeling.errors import InputError
from training.estimates.metrics import METRICS
from training.estimates.periods import last_days
from training.estimates.results import Estimates
from training.polls.comparison import STALE_AFTER, compare, mean_absolute_error
from training.polls.correlation import Correlation, correlate
from training.polls.poll import Poll, about, match_answers, other_candidates, plain
from webapp.actions.stored_estimates import Results
from webapp.errors import NotFound
from webapp.store import audit, corpus
from webapp.store import polls as store
from webapp.store.database import writing
from webapp.store.tables.people import Member
from webapp.store.tables.projects import Project

MAX_POLLS = 10_000
MAX_FILE_BYTES = 20 << 20
READINGS = {"counted": "Counted, as in the paper", "estimate": "Corrected"}
MEASURES = ("intention", "rejection")


def import_file(
    project: Project,
    actor: Member | None,
    path: Path,
    name: str,
    kind: str | None = None,
    day: str | None = None,
    order: str | None = None,
) -> dict[str, Any]:
    """Polls that the project already has are not added again."""
    from training.polls.reading import read_polls

    if order and order not in ORDERS:
        raise InputError(f"The order of dates is {' or '.join(ORDERS)}.")
    given_order: Any = order or None
    name = "".join(filter(str.isprintable, name))[:200] or "polls"
    found = read_polls(path, name=name, kind=kind or "intention", day=_day(day), order=given_order)
    with writing():
        known = {_identity(poll) for poll in store.by_id(project).values()}
        new = list({key: poll for poll in found if (key := _identity(poll)) not in known}.values())
        if len(known) + len(new) > MAX_POLLS:
            raise InputError(f"A project may hold {MAX_POLLS:,} polls. Import only those of this election.")
        store.add(project, name, new)
        audit.record(project, actor, "polls", f"Imported {len(new):,} polls from {name}.")
    matches = _matches(project, found)
    return {
        "polls": len(new),
        "known": len(found) - len(new),
        "matched": matches,
        "unmatched": other_candidates(found, matches),
    }


def import_upload(
    project: Project, actor: Member, upload: IO[bytes], name: str | None, options: Mapping[str, str]
) -> dict[str, Any]:
    with TemporaryDirectory(prefix="tagvote-") as scratch:
        path = Path(scratch, "polls")
        path.write_bytes(upload.read())
        kind, day, order = map(options.get, ("kind", "date", "dates"))
        return import_file(project, actor, path, name or "polls", kind, day, order)


def account(imported: dict[str, Any]) -> str:
    """What `import_file` did, in words."""
    text = f"Added {imported['polls']:,} poll{'s' * (imported['polls'] != 1)}"
    text += f"; {imported['known']:,} were there already." if imported["known"] else "."
    if matched := sorted(set(imported["matched"].values())):
        text += f" They cover {', '.join(matched[:20])}."
    if imported["unmatched"]:
        text += f" Not among the targets: {', '.join(imported['unmatched'][:20])}."
    return text


def remove(project: Project, actor: Member | None, **matching: Any) -> int:
    """Remove the poll with this `id`, or all with this `file_name`."""
    with writing():
        if not (removed := store.remove(project, **matching)):
            raise NotFound("There is no such poll.")
        audit.record(project, actor, "polls", f"Removed {removed:,} polls.")
    return removed


def describe(poll: Poll) -> dict[str, Any]:
    return vars(poll) | {"start": poll.start.isoformat(), "end": poll.end.isoformat()}


@dataclass(frozen=True)
class Published:
    """A project's polls, seen through the race of some stored results."""

    results: Results
    everything: dict[int, Poll]
    matches: dict[str, str]

    @classmethod
    def of(cls, project: Project, results: Results) -> "Published":
        everything = store.by_id(project)
        matches = _matches(project, list(everything.values()))
        race = results.summary["targets"]
        return cls(results, everything, {answer: name for answer, name in matches.items() if name in race})

    def within(self, region: str | None = None) -> list[Poll]:
        return [poll for poll in self.everything.values() if plain(poll.region or "") == plain(region or "")]

    def matched(self, region: str | None = None, rescale: bool = False) -> list[Poll]:
        ours = (about(poll, self.matches, rescale=rescale) for poll in self.within(region))
        return [poll for poll in ours if poll.shares]

    def comparison(self, period: str, start: str | None = None, rescale: bool = False) -> dict[str, Any]:
        """The period that begins on `start`, or else the last with a figure before the last result."""
        table, spans = self.results.table(period), self._spans(period)
        polls = self.within()
        usable = [cell for cell in range(len(spans)) if self._shares(table, cell)[0]]
        if start:
            usable = [cell for cell, (first, _) in enumerate(spans) if first == _day(start)]
            if not usable:
                raise InputError(f"No period of this kind begins on {start}.")
        voted = max((poll.end for poll in polls if poll.kind == "result"), default=date.max)
        cell = max([cell for cell in usable if spans[cell][0] <= voted] or usable[:1] or [len(spans) - 1])
        estimate, reading = self._shares(table, cell)
        found = compare(estimate, polls, self.matches, *spans[cell], rescale=rescale)
        sources = [*found.polls, *([found.result] if found.result else [])]
        shown = {(source.poll.pollster, source.poll.end) for source in sources}
        return {
            "period": table.places()[cell][0],
            "rescaled": rescale,
            "reading": reading,
            "estimate": estimate,
            "estimate_error": found.result.from_estimate if found.result else None,
            "sources": [
                describe(source.poll)
                | {"from_estimate": source.from_estimate, "from_result": source.from_result}
                for source in sources
            ],
            "other_candidates": other_candidates(
                [poll for poll in polls if (poll.pollster, poll.end) in shown], self.matches
            ),
        }

    def listing(self, period: str, ids: list[int], rescale: bool = False) -> list[dict[str, Any]]:
        """These polls, each with its distance from the estimate for the period in which it closed."""
        table, spans = self.results.table(period), self._spans(period)
        rows = []
        for poll_id in ids:
            poll = about(self.everything[poll_id], self.matches, rescale=rescale)
            cell = next((cell for cell, (first, last) in enumerate(spans) if first <= poll.end <= last), None)
            error = None
            if cell is not None and poll.kind != "rejection" and not poll.region:
                error = mean_absolute_error(poll.shares, self._shares(table, cell)[0], rescale=rescale)
            rows.append(describe(poll) | {"id": poll_id, "from_estimate": error})
        return rows

    def correlations(self, reading: str = "counted") -> dict[tuple[str, str, str], Correlation]:
        """By measure, target and metric, for each measure and target that has any poll."""
        if reading not in READINGS:
            raise InputError(f"The reading is {' or '.join(READINGS)}.")
        if not self.results.has("day"):
            return {}
        table, polls, found = self.results.table("day"), self.matched(), {}
        for measure in MEASURES:
            for place, target in enumerate(table.targets):
                own = [poll for poll in polls if poll.kind == measure and target in poll.shares]
                for metric in METRICS if own else ():
                    values = table.read(metric, reading)[:, place]
                    found[measure, str(target), metric] = correlate(table.period, values, own, str(target))
        return found

    def correlation_rows(self, reading: str = "counted") -> list[dict[str, Any]]:
        return [
            {"measure": measure, "target": target, "metric": metric}
            | {"r": each.r, "polls": each.polls, "days": len(each.days), "reason": each.reason}
            for (measure, target, metric), each in self.correlations(reading).items()
        ]

    def _spans(self, period: str) -> list[tuple[date, date]]:
        first, last = self.results.summary["first_day"], self.results.summary["last_day"]
        if period == "all":
            return [(_day(first) or date.min + STALE_AFTER, _day(last) or date.max)]
        firsts = self.results.table(period).period
        lasts = last_days(firsts, self.results.periods[period], np.datetime64(last))
        return list(zip(firsts.tolist(), lasts.tolist(), strict=True))

    @staticmethod
    def _shares(table: Estimates, cell: int) -> tuple[dict[str, float], str]:
        """Voting intention, corrected if it can be and otherwise counted, and which of the two it is."""
        for reading in ("estimate", "counted"):
            values = table.read("voting_intention", reading)[cell]
            if not np.isnan(values).any():
                return dict(zip(map(str, table.targets), values.tolist(), strict=True)), reading
        return {}, "estimate"


def _matches(project: Project, polls: list[Poll]) -> dict[str, str]:
    aliases = {target.name: target.aliases for target in corpus.targets(project)}
    return match_answers({answer for poll in polls for answer in poll.shares}, aliases)


def _identity(poll: Poll) -> tuple[object, ...]:
    shares = sorted((plain(answer), share) for answer, share in poll.shares.items())
    return (plain(poll.pollster), poll.start, poll.end, poll.kind, poll.sample_size, poll.region, *shares)


def _day(text: str | None) -> date | None:
    try:
        return date.fromisoformat(text.strip()) if text else None
    except ValueError:
        raise InputError(f"“{text}” is not a day. Write it as YYYY-MM-DD.") from None
