"""Texts for posts that an earlier file of labels gave only an id. Their items, and so their votes, stay."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labeling.corpus.copies import NO_TEXT
from labeling.corpus.hashes import NO_TARGET, Hashes, HashIndex, combine, hash_texts, item_hashes
from labeling.corpus.post_batch import Posts

OwnItems = dict[tuple[int, int], int]
"""By post and target. Copies that were labelled apart stay apart, as items with one hash."""
Recall = Callable[[Hashes], None]


class LateText(NamedTuple):
    text: str
    context: str | None
    post_hash: int
    fingerprint: int
    items: dict[int, int]  # by target


class LateTexts:
    def __init__(self, posts: HashIndex, items: HashIndex, own_items: OwnItems, n_targets: int) -> None:
        self._own_items = own_items
        self._posts, self._items, self._n_targets = posts, items, n_targets
        self.by_post: dict[int, LateText] = {}
        self.targeted: dict[int, int] = {}  # by post, the item that took one of its text's targets
        self.targets: dict[int, set[int]] = {}  # all the targets of those texts, by fingerprint

    def join(
        self,
        posts: Posts,
        hashes: Hashes,
        fingerprints: Hashes,
        targets_of: Callable[[Posts], list[set[int]]],
        recall_posts: Recall,
        recall_items: Recall,
    ) -> None:
        """From now on, the hashes of these posts and their items lead to the ones that had no text."""
        stand_ins = hash_texts([NO_TEXT + each for each in posts.ids])
        recall_posts(textless := combine(hash_texts(posts.ids), stand_ins))
        numbers = self._posts.find(textless)
        rows = np.flatnonzero(numbers >= 0)
        rows = rows[self._posts.find(hashes[rows]) < 0]
        if not len(rows):
            return
        recall_items(stand_ins[rows])
        late, about = posts.take(rows.tolist()), dict[int, set[int]]()
        for number, targets in zip(numbers[rows].tolist(), targets_of(late), strict=True):
            about.setdefault(number, set()).update(targets)
        items: list[dict[int, int]] = [{} for _ in rows]
        for target in range(NO_TARGET, self._n_targets):
            found = self._items.find(item_hashes(stand_ins[rows], target))
            for place in np.flatnonzero(found >= 0).tolist():
                items[place][target] = int(found[place])

        joined: dict[int, LateText] = {}
        for row, own in zip(rows.tolist(), items, strict=True):
            if (number := int(numbers[row])) in joined or number in self.by_post:
                continue
            # Labels that named no target are about the text's. Its item takes one, and `siblings` the rest.
            if list(own) == [NO_TARGET] and about[number]:
                own[max(about[number])] = self.targeted[number] = own.pop(NO_TARGET)
                self.targets[int(fingerprints[row])] = about[number]
            text, context = posts.texts[row], posts.contexts[row] or None
            joined[number] = LateText(text, context, int(hashes[row]), int(fingerprints[row]), own)
        self._index(joined)
        self.by_post |= joined

    def siblings(self, post_items: NDArray[np.int64]) -> NDArray[np.int64]:
        """Pairs of an item whose labels named no target, and its post's item about another target."""
        own = post_items[np.isin(post_items[:, 0], list(self.targeted))].tolist()
        pairs = {(self.targeted[post], item) for post, item in own if item != self.targeted[post]}
        return np.array(sorted(pairs), np.int64).reshape(-1, 2)

    def _index(self, joined: dict[int, LateText]) -> None:
        self._posts.load(np.array([late.post_hash for late in joined.values()], np.int64), list(joined))
        for post, late in joined.items():
            self._own_items.update({(post, target): item for target, item in late.items.items()})
        triples = [(late.fingerprint, *item) for late in joined.values() for item in late.items.items()]
        fingerprints, targets, items = np.array(triples, np.int64).reshape(-1, 3).T.copy()
        self._items.load(item_hashes(fingerprints, targets), items)
