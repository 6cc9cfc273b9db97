"""Draws the working part: texts at known chances, each with its copies.

A text is drawn if its permanent random key, a salted hash of its fingerprint, is below its chance. So its
copies come with it from any file, and a drawn text stays drawn as the folder grows.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labeling.arrays import places_within
from labeling.assignment import random_keys
from training.folders.ledgers import Bucket, starts_of

# Past this many copies, a text's chance grows with them. So no drawn text stands for more posts than one
# with this many does, and a viral one is certain to be drawn.
USUAL_COPIES = 10
# Of a text's posts, the project gets at most the first number, and as few as the second if it must.
MOST_COPIES, LEAST_COPIES = 1000, 20
# A growing folder's chance is lowered once it would draw this many times the size that was asked for.
_OUTGROWN = 3


class Rates(NamedTuple):
    """The chance of a text with few copies, by the hour in which it was first posted. None is ever lowered
    for hours that were drawn from, since people may have labelled their texts."""

    rates: Sequence[float]
    until: Sequence[int] = ()  # the last hour of each

    def grown(self, size: int, n_texts: float, last_hour: int) -> "Rates":
        """For the folder as it is now. A rate never depends on which texts were drawn."""
        rate, earlier = min(size / max(n_texts, 1), 1.0), self.until[:-1]
        if not self.rates:
            return Rates([rate], [last_hour])
        if self.rates[-1] > _OUTGROWN * rate and last_hour > self.until[-1]:
            return Rates([*self.rates, rate], [*self.until, last_hour])
        return Rates(self.rates, [*earlier, max(last_hour, self.until[-1])])

    def at(self, hours: np.ndarray) -> np.ndarray:
        return np.array(self.rates)[np.searchsorted(self.until[:-1], hours)]


class Drawn(NamedTuple):
    # By text, in the order of fingerprints.
    text: np.ndarray
    chance: np.ndarray
    copies: np.ndarray
    # By post. A text's come in a random order, so its first few are a sample of them.
    post: np.ndarray
    rank: np.ndarray
    part: np.ndarray
    row: np.ndarray

    def with_copies(self, most: int) -> "Drawn":
        return Drawn(*self[:3], *(each[self.rank < most] for each in self[3:]))

    def copies_within(self, n_posts: int) -> int:
        """The most posts of a text that keep the whole to about `n_posts`."""
        sizes = np.bincount(self.rank, minlength=MOST_COPIES).cumsum()
        return max(int(np.searchsorted(sizes, n_posts, "right")), LEAST_COPIES)


def chances(rate: np.ndarray, copies: np.ndarray) -> np.ndarray:
    return np.minimum(rate * np.maximum(copies / USUAL_COPIES, 1), 1)


@dataclass(frozen=True)
class Draw:
    rates: Rates
    salt: int
    certain: np.ndarray  # the fingerprints of texts that the project has from elsewhere
    most_copies: int = MOST_COPIES

    def __call__(self, bucket: Bucket) -> Drawn:
        places = bucket.first_sightings()
        # A post has a row for each of its targets.
        places = places[np.sort(np.unique(bucket.rows["post"][places], return_index=True)[1])]
        of_post = bucket.rows["text"][places]
        starts = np.flatnonzero(starts_of(of_post))
        texts, copies = of_post[starts], np.diff(starts, append=len(places))
        rate = self.rates.at(np.minimum.reduceat(bucket.rows["hour"][places], starts))
        chance = np.where(np.isin(texts, self.certain), 1.0, chances(rate, copies))
        is_drawn = random_keys(texts.view(np.uint64), self.salt) < chance

        text, places = np.repeat(np.arange(len(texts)), copies), places[np.repeat(is_drawn, copies)]
        text, posts = text[is_drawn[text]], bucket.rows["post"][places]
        order = np.lexsort((random_keys(posts.view(np.uint64), self.salt), text))
        places, rank = places[order], places_within(text[order])
        part = np.searchsorted(bucket.sizes.cumsum(), places, "right")
        by_post = posts[order], rank, part, bucket.rows["row"][places]
        return Drawn(texts[is_drawn], chance[is_drawn], copies[is_drawn], *by_post).with_copies(
            self.most_copies
        )


def joined(parts: Iterable[Drawn]) -> Drawn:
    return Drawn(*map(np.concatenate, zip(*parts, strict=True)))
