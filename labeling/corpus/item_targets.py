"""Which targets an import's texts are about: as a column names them, or as aliases find them."""

from collections.abc import Mapping, Sequence
from itertools import filterfalse

import numpy as np
from numpy.typing import NDArray

from labeling.corpus import limits
from labeling.corpus.hashes import NO_TARGET, Hashes, HashIndex, item_hashes
from labeling.corpus.late_texts import LateTexts
from labeling.corpus.post_batch import Posts
from labeling.corpus.targets import Matcher, Target, means_no_target, which_target
from labeling.errors import InputError
from labeling.names import comparable

Numbers = NDArray[np.int64]


class ItemTargets:
    """`targets` grows by those that a column names. Only the `known` ones before them are searched for."""

    def __init__(
        self, targets: list[Target], items: HashIndex, retired: list[int], renamed: Mapping[str, str]
    ) -> None:
        self._targets, self._items, self._retired = targets, items, retired
        self._had_items = items.size > 0
        self.matcher, self.known = Matcher(targets), len(targets)
        self._renamed = {comparable(old): new for old, new in renamed.items()}
        self._target_numbers: dict[str, int] = {}

    def of_posts(self, posts: Posts) -> list[set[int]]:
        if posts.columns.get("target"):
            return [{target} for target in self.named(posts.cells("target")).tolist()]
        return [set(np.flatnonzero(row).tolist()) for row in self.matcher.match(posts.texts)]

    def named(self, cells: Sequence[str]) -> Numbers:
        for cell in filterfalse(self._target_numbers.__contains__, cells):
            self._target_numbers[cell] = self._target_named(self._renamed.get(comparable(cell), cell))
        return np.fromiter(map(self._target_numbers.__getitem__, cells), np.int64, len(cells))

    def _target_named(self, name: str) -> int:
        """A name that is new, or an alias of several targets, becomes a target."""
        targets = self._targets
        if (known := which_target(name, targets)) is not None:
            return known
        if means_no_target(name):
            return NO_TARGET
        if len(targets) >= limits.MAX_TARGETS:
            raise InputError(
                f"A project can have {limits.MAX_TARGETS} targets, and the target column has more "
                "different values. Is it the right column?"
            )
        targets.append(Target(" ".join(name.split())))
        return len(targets) - 1

    def found(self, fingerprints: Hashes, cores: Sequence[str], late: LateTexts) -> tuple[Numbers, Numbers]:
        """Pairs of text and target. A known text keeps its targets; aliases decide for others."""
        if not self.known:
            return np.arange(len(cores)), np.full(len(cores), NO_TARGET)
        texts, first, inverse = np.unique(fingerprints, return_index=True, return_inverse=True)
        about = np.zeros((len(texts), self.known + 1), bool)
        if self._had_items:
            for target in range(NO_TARGET, self.known):
                items = self._items.find(item_hashes(texts, target))
                about[:, target + 1] = (items >= 0) & ~np.isin(items, self._retired)
        for place in np.flatnonzero(np.isin(texts, list(late.targets))):
            about[place, [target + 1 for target in late.targets[texts[place]]]] = True
        fresh = np.flatnonzero(~about.any(axis=1))
        about[fresh, 1:] = self.matcher.match([cores[place] for place in first[fresh].tolist()])
        about[~about.any(axis=1), 0] = True
        units, targets = np.nonzero(about[inverse])
        return units, targets - 1
