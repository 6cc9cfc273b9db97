"""Turn one file's rows into posts: check them, filter them, and give each its id and time."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, tzinfo
from typing import TYPE_CHECKING

import numpy as np
from xxhash import xxh3_64_hexdigest

from labeling.corpus import limits
from labeling.corpus.account import Account
from labeling.corpus.answers import headings
from labeling.corpus.columns.checks import assumed_columns, check_columns, check_textless
from labeling.corpus.columns.finding import find_columns
from labeling.corpus.columns.roles import Columns
from labeling.corpus.copies import NO_TEXT
from labeling.corpus.dates import AmbiguousDatesError
from labeling.corpus.options import Options
from labeling.corpus.platforms import label_studio
from labeling.corpus.platforms.notices import is_lump, is_placeholder
from labeling.corpus.post_batch import Posts, tidy
from labeling.corpus.post_ids import MISSING, PostIds, has_rtweet_ids
from labeling.corpus.rows import Rejection, Rows, Table
from labeling.corpus.tables import File, open_table, sources_of
from labeling.corpus.targets import Matcher, means_no_target
from labeling.corpus.times.time_column import TimeColumn
from labeling.errors import InputError
from labeling.questions import Codebook

if TYPE_CHECKING:
    import pandas as pd

TextsById = Callable[[Sequence[str]], dict[str, tuple[str, str] | None] | None]
"""Looks up the text and context of the project's posts, with None for an id that several posts have.
Returns None if the project has no post with a text."""

_NO_VALUE = MISSING | {"false", "0", "no"}


def assumptions(table: Table, columns: Columns, options: Options, zone: tzinfo) -> list[str]:
    """What reading the file takes for granted, as far as its first rows show."""
    said = [*table.assumed, *table.head.assumed, *assumed_columns(table, columns, options)]
    if has_rtweet_ids(table, columns):
        said.append("The x before each id was dropped (--no-decode).")
    return said + (TimeColumn(table, columns, "time", options, zone).assumed() if columns.get("time") else [])


class PostReader:
    def __init__(
        self,
        table: Table,
        options: Options,
        account: Account,
        zone: tzinfo = UTC,
        texts_by_id: TextsById = lambda ids: None,
        codebook: Codebook | None = None,
    ) -> None:
        self.columns = find_columns(table, options, codebook)
        check_columns(table, self.columns, options)
        self._table, self._options, self._account = table, options, account
        self._name = table.source.name
        self.omits_unticked = table.format == label_studio.NAME
        self._texts_by_id = texts_by_id
        timed = [role for role in ("time", "voted_at") if self.columns.get(role)]
        self._times = {role: TimeColumn(table, self.columns, role, options, zone) for role in timed}
        self.assumed = assumptions(table, self.columns, options, zone)
        self._ids = PostIds(table, self.columns)
        self._shared_ids: set[str] = set()
        self._undated: list[tuple[int, str]] = []
        self._counts = dict.fromkeys(("undated", "dated", "textless"), 0)

    def __iter__(self) -> Iterator[Posts]:
        for rows in self._table.batches():
            self._account.rows += len(rows) + len(rows.rejected) + rows.notices
            self._account.notices += rows.notices
            self.assumed += [each for each in rows.assumed if each not in self.assumed]
            for rejection in rows.rejected:
                self._account.reject(self._name, rejection)
            yield self._filtered(self._checked(self._without_placeholders(self.convert(rows))))
        self._add_notes()

    def convert(self, rows: Rows) -> Posts:
        """Every row as a post, fit or not."""
        texts, contexts, ids = (
            tidy(rows.column(self.columns.get(role))) for role in ("text", "context", "id")
        )
        ids = self._ids.usable(ids)
        if not self.columns.get("text"):
            texts, contexts = self._looked_up(ids)
        elif self.columns.get("annotator") and not all(texts):
            # A sheet of votes often gives a tweet's text once, in merged cells.
            given = {each: text for each, text in zip(ids, texts, strict=True) if each and text}
            texts = [text or given.get(each, "") for each, text in zip(ids, texts, strict=True)]
        if not all(ids):
            ids = self._with_made_ids(ids, texts, rows.numbers)
        return Posts(rows, self.columns, ids, texts, contexts, self.times(rows, "time"))

    def _with_made_ids(self, ids: list[str], texts: list[str], numbers: Sequence[int]) -> list[str]:
        file = self._table.source.digest[:10]
        places: Sequence[object] = numbers
        if self.columns.get("annotator"):
            places = [xxh3_64_hexdigest(text.encode())[:10] for text in texts]
        return [each or f"row-{file}-{place}" for each, place in zip(ids, places, strict=True)]

    def _looked_up(self, ids: list[str]) -> tuple[list[str], list[str]]:
        """Labels without text go onto the posts with their ids. In a project without texts, ids stand in."""
        known = self._texts_by_id(ids)
        if known is None:
            check_textless(self._table, self.columns, self._options)
            self._counts["textless"] += len(ids)
            return [each and NO_TEXT + each for each in ids], [""] * len(ids)
        self._shared_ids = {each for each, post in known.items() if post is None}
        found = [known.get(each) or ("", "") for each in ids]
        return [text for text, _ in found], [context for _, context in found]

    def times(self, rows: Rows, role: str) -> list[int | None]:
        if not self.columns.get(role):
            return [None] * len(rows)
        try:
            times = self._times[role].read(rows)
        except AmbiguousDatesError as question:
            if not (role == "time" and self.columns.time_is_guessed):
                raise
            # Nobody asked for this column, so it does not stop the import.
            for unused in ("time", "clock", "zone"):
                self.columns.roles.pop(unused, None)
            self.assumed[:] = [each for each in self.assumed if each not in self._times[role].assumed()]
            self._account.notes.append(
                f"{self._name} was read without times. {question} "
                "Importing it again then gives these posts their times."
            )
            return [None] * len(rows)
        if role == "time":
            undated = times.count(None)
            cells = self._times[role].cells(rows) if undated else ()
            failed = [
                at
                for at, cell in enumerate(cells)
                if times[at] is None and cell.strip().lower() not in MISSING
            ]
            self._undated = self._undated or [(rows.numbers[at], cells[at][:40]) for at in failed[:1]]
            self._counts["undated"] += len(failed)
            self._counts["dated"] += len(times) - undated
        return times

    def _without_placeholders(self, posts: Posts) -> Posts:
        if self._table.format == "Tagvote export" or not any(map(is_placeholder, posts.texts)):
            return posts
        kept = [at for at, text in enumerate(posts.texts) if not is_placeholder(text)]
        self._account.notices += len(posts.texts) - len(kept)
        return posts.take(kept)

    def _checked(self, posts: Posts) -> Posts:
        no_text = "It has no text." if self.columns.get("text") else "It has no text, and no post has its id."
        reasons = {} if all(posts.texts) else {at: no_text for at, text in enumerate(posts.texts) if not text}
        shared = [at for at in reasons if posts.ids[at] in self._shared_ids]
        reasons |= dict.fromkeys(shared, "It has no text, and several different posts have its id.")
        if not self._table.roles.get("text") and self._table.format != "Tagvote export":
            lump = "Its text is a lump of JSON. Save the records in it as a file of their own."
            reasons |= {at: lump for at, text in enumerate(posts.texts) if text[:1] in "{[" and is_lump(text)}
        lengths: list[tuple[str, Sequence[str], int]] = [
            ("text", posts.texts, limits.MAX_TEXT_LENGTH),
            ("context", posts.contexts, limits.MAX_TEXT_LENGTH),
            ("id", posts.ids, limits.MAX_ID_LENGTH),
        ]
        for role in ("target", "annotator", "region"):
            if name := self.columns.get(role):
                lengths.append((role, posts.rows.column(name), limits.MAX_NAME_LENGTH))
        for role, cells, limit in lengths:
            if max(map(len, cells), default=0) > limit:
                reason = f"Its {role} is longer than {limit:,} characters."
                reasons = {at: reason for at, cell in enumerate(cells) if len(cell.strip()) > limit} | reasons
        if self.columns.get("annotator") and not all(posts.cells("annotator")):
            for column in self.columns.by_question.values():
                votes = enumerate(zip(posts.cells("annotator"), tidy(posts.rows.column(column)), strict=True))
                reasons |= {
                    at: "It has a label but no annotator." for at, (who, label) in votes if label and not who
                }
        for at, reason in sorted(reasons.items()):
            content = ", ".join(cells[at] for cells in posts.rows.cells.values())
            self._account.reject(self._name, Rejection(posts.rows.numbers[at], reason, content))
        return posts.take([at for at in range(len(posts.ids)) if at not in reasons]) if reasons else posts

    def _filtered(self, posts: Posts) -> Posts:
        kept = np.ones(len(posts.ids), bool)
        for reason, passes in self._filters(posts):
            self._account.filters[reason] += int((kept & ~np.array(passes, bool)).sum())
            kept &= np.array(passes, bool)
        return posts if kept.all() else posts.take(np.flatnonzero(kept).tolist())

    def _filters(self, posts: Posts) -> Iterator[tuple[str, list[bool]]]:
        options = self._options
        if options.drop_replies and self.columns.get("reply"):
            yield "replies", [cell.lower() in _NO_VALUE for cell in posts.cells("reply")]
        elif options.drop_replies:
            yield "replies", [not text.startswith("@") for text in posts.texts]
        if options.language:
            wanted = _language(options.language)
            yield "other languages", [_language(cell) == wanted for cell in posts.cells("language")]
        if options.min_words:
            counts = (
                sum(word[0] != "@" and "://" not in word for word in core.split()) for core in posts.essences
            )
            yield "too short", [count >= options.min_words for count in counts]
        if options.keywords:
            yield "no keyword", Matcher.of_keywords(options.keywords).match(posts.texts)[:, 0].tolist()

    def _add_notes(self) -> None:
        counts, notes = self._counts, self._account.notes
        if self._undated:
            row, cell = self._undated[0]
            where = f'column "{self.columns.get("time")}" of {self._name}, such as "{cell}" in row {row}'
            if not counts["dated"]:
                raise InputError(f"No date can be read in {where}. Write them as YYYY-MM-DD.")
            notes.append(f"{counts['undated']:,} dates cannot be read in {where}. Those posts have no time.")
        if sheets := self._table.unread_sheets:
            notes.append(
                f"Sheets of {self._name} that have other columns were not read: {', '.join(sheets[:20])}. "
                "Import it again for each that you need (--sheet)."
            )
        notes += headings.left_out(
            self._table, {*self.columns.roles.values(), *self.columns.answers}, self._options
        )
        if counts["textless"]:
            notes.append(f"{self._name} has no text column. Its items are known by their ids alone.")
        self._account.damaged_ids += self._ids.damaged + self._ids.rounded
        notes += self._ids.notes()


def _language(code: str) -> str:
    return code.strip().lower().replace("_", "-").partition("-")[0]


def _with_gaps(rows: Rows) -> Rows:
    """With an empty row in the place of each rejected one."""
    numbers = [*rows.numbers, *(rejection.row for rejection in rows.rejected)]
    gaps = [""] * len(rows.rejected)
    filled = Rows(numbers, {name: [*cells, *gaps] for name, cells in rows.cells.items()})
    return filled.take(sorted(range(len(numbers)), key=numbers.__getitem__))


def read_posts(
    file: File, options: Options | None = None, zone: tzinfo = UTC, tell: Callable[[str], None] | None = None
) -> Iterator["pd.DataFrame"]:
    """Every row, in order: id, text, context, links (their words), author, label, target, time and region.

    An unreadable row is an error. With `tell`, it is told and left empty.
    """
    options = options or Options()
    with sources_of([file], options) as sources:
        for table in map(open_table, sources):
            if not len(table.head):
                raise InputError(f"{table.source.name} holds no tweets.")
            reader = PostReader(table, options, Account(), zone)
            for rows in table.batches():
                for row, reason, _ in rows.rejected:
                    message = f"Row {row} of {table.source.name} cannot be read. {reason}"
                    if not tell:
                        raise InputError(message)
                    tell(message)
                yield as_frame(reader.convert(_with_gaps(rows) if rows.rejected else rows))


def as_frame(posts: Posts) -> "pd.DataFrame":
    import pandas as pd

    cells = {"id": posts.ids, "text": posts.texts, "context": posts.contexts, "links": posts.link_words}
    cells |= {role: posts.cells(role) for role in ("author", "label", "target")}
    names = {name: "" if means_no_target(name) else name for name in set(cells["target"])}
    cells["target"] = list(map(names.__getitem__, cells["target"]))
    times = pd.to_datetime(np.array(posts.times, float).astype("datetime64[s]"), utc=True)
    return pd.DataFrame(cells, dtype="str").assign(time=times, region=pd.array(posts.cells("region"), "str"))
