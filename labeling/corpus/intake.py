"""Add posts to a corpus: which are new, which items they belong to, and which labels they bring.

Posts, items and targets are numbered from 0, continuing from those that the corpus has. Only 64-bit hashes
stay in memory; texts pass through a batch at a time.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

import numpy as np
from numpy.typing import NDArray

from labeling.arrays import distinct
from labeling.corpus.account import Account
from labeling.corpus.columns.finding import find_columns
from labeling.corpus.copies import essences, with_context
from labeling.corpus.cut_retweets import CutRetweets, TextsBeginning
from labeling.corpus.found_labels import FoundLabels
from labeling.corpus.hashes import NO_TARGET, Hashes, HashIndex, combine, hash_texts, item_hashes
from labeling.corpus.item_targets import ItemTargets, Numbers
from labeling.corpus.late_texts import LateTexts, OwnItems, Recall
from labeling.corpus.near_duplicates import NearDuplicates
from labeling.corpus.options import Options
from labeling.corpus.platforms import collected
from labeling.corpus.post_batch import Posts, tidy
from labeling.corpus.posts import PostReader, TextsById
from labeling.corpus.rows import Rejection, Source
from labeling.corpus.sentences import split_sentences
from labeling.corpus.tables import open_table
from labeling.corpus.targets import Target
from labeling.errors import InputError
from labeling.machine_labels import MachineLabels
from labeling.questions import Codebook


class NoPosts(InputError):
    """Every row was read, and none of them is a post."""


@dataclass
class ProjectIndex:
    """What an import has to know of the project. A new one is empty."""

    codebook: Codebook
    targets: list[Target] = field(default_factory=list)
    posts: HashIndex = field(default_factory=HashIndex)
    items: HashIndex = field(default_factory=HashIndex)
    retired: list[int] = field(default_factory=list)
    own_items: OwnItems = field(default_factory=dict)
    recall_posts: Recall = lambda fingerprints: None
    recall_items: Recall = lambda fingerprints: None
    """The four above hold only what was asked for. These add the rows that have these fingerprints."""
    zone: tzinfo = UTC
    texts_by_id: TextsById = lambda ids: None
    texts_beginning: TextsBeginning = lambda beginnings: ()
    fingerprints_of: Callable[[Numbers], dict[int, int]] = lambda posts: {}
    """Of these posts, each one whose items have one text, with that text's fingerprint."""
    screen: Callable[[Posts], Posts] = lambda posts: posts
    """Leaves out what was erased from the project."""


@dataclass
class Addition:
    """What one batch adds. `rows` and `item_rows` are places in `posts`."""

    done: float
    posts: Posts
    rows: list[int]
    post_numbers: Numbers
    post_hashes: Hashes
    item_rows: list[int]
    item_numbers: Numbers
    item_texts: list[str]
    item_fingerprints: Hashes
    item_targets: Numbers
    post_items: NDArray[np.int64]
    """Pairs of post and item numbers. One whose post came before this batch may exist already."""


class Intake:
    def __init__(self, index: ProjectIndex, options: Options) -> None:
        self.index, self.options = index, options
        self.account = Account()
        self.labels = FoundLabels(index.codebook, options.map)
        self.predictions = MachineLabels(index.codebook, options.map)
        self._earlier_posts = index.posts.size
        self._targets = ItemTargets(index.targets, index.items, index.retired, options.map)
        self._spread = self._split = 0
        self.late_texts = LateTexts(index.posts, index.items, index.own_items, self._targets.known)
        self._near = NearDuplicates(options.near_duplicates) if options.near_duplicates else None

    def remember(self, texts: Sequence[str], contexts: Sequence[str]) -> None:
        """Show the corpus's items, so that near-duplicates can join them."""
        cores = essences(texts)
        self._fingerprints(cores, hash_texts(cores), contexts, merge=False)

    def read(self, sources: Sequence[Source]) -> Iterator[Addition]:
        """Unknown labels raise at the end, once all are counted; nothing is yielded after the first."""
        sizes = [source.path.stat().st_size for source in sources]
        retweets = CutRetweets(lambda: self._texts_in(sources), self.index.texts_beginning)
        for place, source in enumerate(sources):
            table = open_table(source) if sizes[place] or len(sources) == 1 else None
            if table is None or not len(table.head):
                self._skip(source, table.head.rejected if table else (), alone=len(sources) == 1)
                continue
            index = self.index
            reader = PostReader(
                table, self.options, self.account, index.zone, index.texts_by_id, index.codebook
            )
            for posts in reader:
                done = (sum(sizes[:place]) + posts.rows.done * sizes[place]) / sum(sizes)
                # A platform's JSON has the whole text of a retweet, and an export has its items already.
                # Collected posts may come from any table.
                is_whole = table.exact and table.format != collected.NAME
                whole = {} if is_whole else retweets.whole(posts.texts)
                addition = self._add(posts, reader, done, whole)
                if not self.labels.answers.any_unknown:
                    yield addition
            columns = reader.columns.roles if index.codebook.is_plain else reader.columns.described
            self.account.files.append(
                {"name": source.name, "format": table.format, "columns": columns, "assumed": reader.assumed}
            )
        self.labels.answers.check()
        if hidden := +self.labels.answers.hidden:
            self.account.hidden_answers = hidden.total()
            self.account.notes.append(
                "Answers that were left out, as another answer in their row says that the question does not "
                f"apply: {', '.join(f'{name} {count:,}' for name, count in hidden.items())}."
            )
        self.account.notes += [*self.labels.answers.notes(), *self.predictions.notes()]
        if retweets.joined:
            self.account.notes.append(
                f"Retweets that were cut short and joined their original: {retweets.joined:,}."
            )
        if self._split:
            self.account.notes.append(
                f"Predictions that were left out, as their posts are split into sentences: {self._split:,}."
            )
        if late := len(self.late_texts.by_post):
            self.account.notes.append(f"Posts that had only an id and now have their text: {late:,}.")
        if self._spread:
            self.account.notes.append(
                f"Rows about several targets: {self._spread:,}. The file does not say which one a label is "
                "about (--target), so each of them got it."
            )
        if not self.account.files:
            raise InputError("None of the files holds any tweets.")
        if self.account.notices == self.account.rows:
            raise NoPosts("The files hold no tweets, only placeholders for removed ones.")
        if self.account.rejected + self.account.notices == self.account.rows:
            file, row, reason, _ = self.account.rejections[0]
            raise NoPosts(f"No row could be imported. Row {row} of {file} is the first: {reason}")

    def _texts_in(self, sources: Sequence[Source]) -> Iterator[Sequence[str]]:
        for source in sources:
            with suppress(InputError):  # It is said when the file's turn comes.
                table = open_table(source)
                column = find_columns(table, self.options, self.index.codebook).get("text")
                yield from (tidy(rows.column(column)) for rows in table.batches())

    def _skip(self, source: Source, rejected: Sequence[Rejection], alone: bool) -> None:
        if rejected:
            raise InputError(f"No row of {source.name} can be read. Row {rejected[0][0]}: {rejected[0][1]}")
        if alone:
            raise InputError(
                f"{source.name} holds no tweets: it has no rows, or only notices, counts or users."
            )
        self.account.notes.append(f"{source.name} holds no tweets.")

    def _add(self, posts: Posts, reader: PostReader, done: float, originals: Mapping[str, str]) -> Addition:
        size, posts = len(posts.ids), self.index.screen(posts)
        self.account.filters["erased on request"] += size - len(posts.ids)
        if self.options.targets_only:
            posts = self._about_a_target(posts, originals)
        text_hashes = hash_texts(posts.essences)
        # The text is part of the hash, because files reuse ids such as 1, 2, 3 for different tweets.
        post_hashes = combine(hash_texts(posts.ids), text_hashes)

        rows, texts, cores = np.arange(len(posts.ids)), posts.texts, posts.essences
        if originals:
            texts = list(map(originals.get, texts, texts))
            whole = dict(zip(originals, essences(list(originals.values())), strict=True))
            text_hashes = hash_texts(cores := list(map(whole.get, posts.texts, cores)))
        if self.options.sentences:
            pieces = [split_sentences(text) for text in texts]
            rows = np.repeat(rows, [len(each) for each in pieces])
            texts = [sentence for each in pieces for sentence in each]
            text_hashes = hash_texts(cores := essences(texts))
        contexts = [posts.contexts[row] for row in rows.tolist()] if any(posts.contexts) else []
        fingerprints = self._fingerprints(cores, text_hashes, contexts)
        self.index.recall_posts(post_hashes)
        self.index.recall_items(fingerprints)
        if self._earlier_posts and not self.options.sentences:
            recall = self.index.recall_posts, self.index.recall_items
            self.late_texts.join(posts, post_hashes, fingerprints, self._targets.of_posts, *recall)
        post_numbers, new_rows = self.index.posts.number(post_hashes)
        if (posts.columns.has_answers or posts.columns.get("target")) and not self.options.sentences:
            fingerprints = self._as_stored(fingerprints, post_numbers)

        if posts.columns.get("target"):
            units, targets = np.arange(len(rows)), self._targets.named(posts.cells("target"))[rows]
        else:
            units, targets = self._targets.found(fingerprints, cores, self.late_texts)
            wanted = np.ones(len(units), bool)
            if not posts.columns.has_labels:
                wanted &= np.isin(rows[units], new_rows, kind="table")
                wanted |= np.isin(post_numbers[rows[units]], list(self.late_texts.targeted))
                if posts.columns.predicted:
                    # Unlike a label, a prediction is not worth a new item for a known post.
                    hashes = item_hashes(fingerprints[units], targets)
                    wanted |= (self.index.items.find(hashes) >= 0) | np.isin(hashes, hashes[wanted])
                    self._split += len(rows) - len(distinct(units[wanted]))
            if self.options.targets_only:
                wanted &= targets != NO_TARGET
            units, targets = units[wanted], targets[wanted]
        item_numbers, new = self.index.items.number(item_hashes(fingerprints[units], targets))
        rows = rows[units]
        if own := self.index.own_items:
            units_of = zip(post_numbers[rows].tolist(), targets.tolist(), strict=True)
            item_numbers = np.fromiter(map(own.get, units_of, item_numbers.tolist()), np.int64)
        self.predictions.add(posts, rows, item_numbers)
        if posts.columns.has_labels:
            self.labels.add(posts, reader, rows, item_numbers)
            if not posts.columns.get("target"):
                self._spread += int((np.bincount(rows) > 1).sum())

        self.account.posts += len(new_rows)
        self.account.repeated += len(posts.ids) - len(new_rows)
        self.account.items += len(new)
        self.account.copies += int(
            np.isin(post_numbers[new_rows], post_numbers[rows[new]], invert=True).sum()
        )
        pairs = np.sort(post_numbers[rows] << 32 | item_numbers)
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        return Addition(
            done=done,
            posts=posts,
            rows=new_rows.tolist(),
            post_numbers=post_numbers,
            post_hashes=post_hashes,
            item_rows=rows[new].tolist(),
            item_numbers=item_numbers[new],
            item_texts=[texts[unit] for unit in units[new].tolist()],
            item_fingerprints=fingerprints[units[new]],
            item_targets=targets[new],
            post_items=np.column_stack([pairs >> 32, pairs & 0xFFFFFFFF]),
        )

    def _fingerprints(
        self, cores: Sequence[str], hashes: Hashes, contexts: Sequence[str], merge: bool = True
    ) -> Hashes:
        fingerprints = with_context(hashes, contexts)
        if self._near is None:
            return fingerprints
        # Texts that name different candidates stay apart, however alike they are otherwise.
        apart = fingerprints - hashes
        for mentions in self._targets.matcher.match(cores).T:
            apart = combine(apart * 31, mentions)
        return self._near.group(fingerprints, cores, apart, merge)

    def _as_stored(self, fingerprints: Hashes, post_numbers: Numbers) -> Hashes:
        """A known post keeps its item, though this file lacks its context or merges no near-duplicates."""
        earlier = distinct(post_numbers[post_numbers < self._earlier_posts])
        if not len(earlier):
            return fingerprints
        stored, late = self.index.fingerprints_of(earlier), self.late_texts.by_post
        self.index.recall_items(np.array(list(stored.values()), np.int64))
        stored |= {post: late[post].fingerprint for post in late.keys() & stored.keys()}
        return np.fromiter(map(stored.get, post_numbers.tolist(), fingerprints.tolist()), np.int64)

    def _about_a_target(self, posts: Posts, originals: Mapping[str, str]) -> Posts:
        if posts.columns.get("target"):
            kept = self._targets.named(posts.cells("target")) != NO_TARGET
        elif self._targets.known:
            kept = self._targets.matcher.match(list(map(originals.get, posts.texts, posts.texts))).any(axis=1)
        else:
            raise InputError("The project has no targets yet. Add some, or name a target column (--target).")
        self.account.filters["no target"] += int((~kept).sum())
        return posts.take(np.flatnonzero(kept).tolist())
