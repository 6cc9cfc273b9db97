"""The work on one part: find each post's copies, targets, hour and region, and score it."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from labeling.corpus import cut_retweets
from labeling.corpus.copies import essences, with_context
from labeling.corpus.hashes import NO_TARGET, HashIndex, combine, hash_texts, item_hashes
from labeling.corpus.item_targets import ItemTargets
from labeling.corpus.options import Options
from labeling.corpus.post_batch import Posts
from labeling.corpus.targets import Matcher, Target
from labeling.errors import InputError
from labeling.names import comparable
from training.cluster.parts import Part
from training.cluster.running import StoredModel
from training.estimates.periods import local_hours
from training.folders import ledgers
from training.folders.ledgers import CERTAIN, NO_HOUR, code
from training.folders.posts import PartReader

# The columns of the file that `Reading.fetch` makes. Tagvote's exports begin with the first three, so the
# importer takes the cells as they are, and decodes nothing twice.
ROLES = ("id", "text", "target", "context", "time", "region", "author")
_MOST_NOTES = 3


class Screen(Protocol):
    """What a project knows of places and authors, and which posts it leaves out."""

    def columns(self, headings: Sequence[str]) -> Collection[str]:
        """Those of a file's columns that it needs, beside the ones with a role."""

    def apply(self, posts: Posts, filters: Counter[str]) -> tuple[Posts, Sequence[str], np.ndarray]:
        """The posts that stay, their regions, and their authors' hashes. It counts the others."""


class Task(NamedTuple):
    part: Part
    originals: Mapping[str, str]  # the whole texts of cut retweets
    rows: np.ndarray | None = None  # to fetch


class Read(NamedTuple):
    ledger: bytes
    cut: list[str]  # the distinct retweets that were cut short


@dataclass(frozen=True)
class Reading:
    """`label_places` are the places of the model's classes among the `n_labels` that a ledger has."""

    options: Options
    zone: str
    targets: Sequence[Target]
    screen: Screen
    model: StoredModel | None = None
    label_places: Sequence[int] = ()
    n_labels: int = 0

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.targets)

    @property
    def reads_links(self) -> bool:
        return self.model is not None and self.model.recipe.reads_links

    def __call__(self, task: Task) -> Read:
        book = _Book(self, self._matcher, task)
        if task.part.rows:
            reader = PartReader(task.part, self.options, self.zone)
            reader.only_columns(self.screen.columns(reader.table.columns), self.reads_links)
            for everything in reader:
                posts, regions, authors = self.screen.apply(everything, reader.account.filters)
                book.add(posts, regions, authors, reader.account.filters)
                # A platform's own table has the whole text of a retweet.
                book.cut |= dict.fromkeys(() if reader.table.exact else cut_retweets.those_cut(posts.texts))
            account = reader.account
            book.facts |= {"columns": reader.columns.roles, "assumed": reader.assumed}
            book.facts |= {"filters": +account.filters, "reasons": account.reasons}
            book.facts["notes"] = account.notes[:_MOST_NOTES]
            book.facts["account"] = {name: getattr(account, name) for name in ("rows", "rejected", "notices")}
        return book.closed()

    def texts(self, task: Task) -> list[str]:
        reader = PartReader(task.part, self.options, self.zone, task.rows)
        reader.only_columns(())
        return [text for posts in reader for text in posts.texts]

    def fetch(self, task: Task) -> pa.Table:
        """These rows as they were read, with all their columns, for an import."""
        reader, tables = PartReader(task.part, self.options, self.zone, task.rows), []
        for posts in reader:
            seconds = np.array([np.nan if time is None else time for time in posts.times], float)
            times = np.datetime_as_string(seconds.astype("datetime64[s]"), timezone="UTC")
            cells: dict[str, Any] = {role: posts.cells(role) for role in ROLES}
            cells |= {"id": posts.ids, "text": list(map(task.originals.get, posts.texts, posts.texts))}
            cells["time"] = np.where(np.isnan(seconds), "", times).tolist()
            cells |= {"links": posts.cells("links")} if posts.columns.get("links") else {}
            for name, others in posts.other_cells().items():
                cells[f"{name} (2)" if name in cells else name] = others
            tables.append(pa.table({name: pa.array(each, pa.string()) for name, each in cells.items()}))
        return pa.concat_tables(tables, promote_options="default")


class _Book:
    """A ledger in the making. Copies within the part are matched and scored once."""

    def __init__(self, reading: Reading, matcher: Matcher, task: Task) -> None:
        self._reading, self._matcher, self._task = reading, matcher, task
        self._targets = list(reading.targets)
        self._by_column = ItemTargets(self._targets, HashIndex(), [], reading.options.map)
        self._texts, self._items = HashIndex(), HashIndex()
        self._about = np.empty((0, len(self._targets) + 1), bool)
        self._chances = np.empty((0, reading.n_labels), np.float32)
        self._pieces: list[np.ndarray] = [np.empty(0, ledgers.row_type(reading.n_labels))]
        self._regions, self.cut = Counter[str](), dict[str, None]()
        self.facts: dict[str, Any] = {"columns": {}, "assumed": [], "notes": []}
        self.facts |= {name: {} for name in ("account", "filters", "reasons")}

    def add(self, posts: Posts, regions: Sequence[str], authors: np.ndarray, filters: Counter[str]) -> None:
        texts, cores = posts.texts, posts.essences
        if originals := self._task.originals:
            texts = list(map(originals.get, texts, texts))
            whole = dict(zip(originals, essences(list(originals.values())), strict=True))
            cores = list(map(whole.get, posts.texts, cores))
        hashes = hash_texts(cores)
        fingerprints = with_context(hashes, posts.contexts)
        at, targets = self._targets_of(posts, fingerprints, cores)
        if self._reading.options.targets_only:
            filters["no target"] += int((targets == NO_TARGET).sum())
            at, targets = at[targets != NO_TARGET], targets[targets != NO_TARGET]

        rows: np.ndarray = np.zeros(len(at), self._pieces[0].dtype)
        rows["text"], rows["post"] = fingerprints[at], combine(hash_texts(posts.ids), hashes)[at]
        rows["author"], rows["row"] = (
            authors[at],
            np.array(posts.rows.numbers)[at] - self._task.part.start - 1,
        )
        hours = local_hours(np.array(posts.times, float), self._reading.zone)
        rows["hour"] = np.where(np.isnat(hours), NO_HOUR, hours.view(np.int64))[at]
        codes = {region: code(comparable(region)) for region in dict.fromkeys(regions)}
        rows["region"] = _looked_up(codes.__getitem__, regions)[at]
        self._regions.update(map(regions.__getitem__, at.tolist()))
        rows["target"] = np.array([*(code(target.name) for target in self._targets), 0])[targets]
        rows["opening"] = hash_texts(map(cut_retweets.opening, posts.texts))[at].astype("u4")
        chances = self._scored(posts, texts, at, rows["text"], targets)
        rows["chances"] = np.rint(chances * CERTAIN)
        rows["guess"] = np.where(chances.any(1), chances.argmax(1), -1) if chances.size else -1
        self._pieces.append(rows)

    def _targets_of(
        self, posts: Posts, fingerprints: np.ndarray, cores: Sequence[str]
    ) -> Sequence[np.ndarray]:
        """Pairs of a post's place and a target's."""
        if posts.columns.get("target"):
            return np.arange(len(cores)), self._by_column.named(posts.cells("target"))
        if self._reading.options.targets_only and not self._reading.targets:
            raise InputError("The project has no targets yet. Add some, or name a target column (--target).")
        numbers, new = self._texts.number(fingerprints)
        found = self._matcher.match([cores[place] for place in new.tolist()])
        self._about = np.concatenate([self._about, np.column_stack([~found.any(1), found])])
        at, columns = np.nonzero(self._about[numbers])
        return at, columns + NO_TARGET

    def _scored(
        self,
        posts: Posts,
        texts: Sequence[str],
        at: np.ndarray,
        fingerprints: np.ndarray,
        targets: np.ndarray,
    ) -> np.ndarray:
        """(row, label). Zeros for a post about no target, which is in no estimate."""
        reading = self._reading
        if not reading.model:
            return np.zeros((len(at), 0))
        numbers, new = self._items.number(item_hashes(fingerprints, targets))
        chances = np.zeros((len(new), reading.n_labels), np.float32)
        counts = np.flatnonzero((targets[new] != NO_TARGET) | (not self._targets))
        if len(counts):
            places, names = at[new[counts]], np.array([*(each.name for each in self._targets), ""], object)
            columns = {"text": texts, "context": posts.contexts, "author": posts.cells("author")}
            columns |= {"link_words": posts.link_words} if reading.reads_links else {}
            table = {name: np.array(cells, object)[places] for name, cells in columns.items()}
            predicted = reading.model.recipe.predict_proba(table | {"target": names[targets[new[counts]]]})
            chances[np.ix_(counts, np.array(reading.label_places))] = predicted
        self._chances = np.concatenate([self._chances, chances])
        return self._chances[numbers]

    def closed(self) -> Read:
        rows = np.concatenate(self._pieces)
        self._regions.pop("", None)
        present = set(np.unique(rows["target"]).tolist())
        facts = self.facts | {
            "regions": self._regions,
            "targets": [target.name for target in self._targets if code(target.name) in present],
            "hours": np.unique(rows["hour"]),
            "joined": ledgers.key_of(self._task.originals),
        }
        return Read(ledgers.to_bytes(rows, facts), list(self.cut))


def _looked_up(number_of: Callable[[str], int], cells: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(number_of, cells), np.int64, len(cells))


def import_options(options: Options, names_targets: bool) -> Options:
    """For the files that `Reading.fetch` makes. Their rows have passed the filters."""
    columns: dict[str, Any] = {role: role for role in ROLES} | ({} if names_targets else {"target": ""})
    return Options(label="", time_zone="UTC", decode=False, map=options.map, **columns)
