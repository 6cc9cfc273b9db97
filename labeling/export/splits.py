"""Divide gold into train, validation and test parts that share no text."""

import numpy as np

from labeling.arrays import Flags, Ints

PARTS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST, LEFT_OUT = range(4)
TEST_SHARE, VALIDATION_SHARE = 0.2, 0.1
# A stratum that has gold for this share of its items needs no sample: little is left that it could miss.
NEARLY_CENSUS = 0.95


def nearly_census(stratum: Ints, settled: Flags) -> Flags:
    """The items of strata that are nearly all settled. They may be tested like those of the random sample."""
    _, place, sizes = np.unique(stratum, return_inverse=True, return_counts=True)
    return (np.bincount(place, settled) >= NEARLY_CENSUS * sizes)[place]


def split(text_keys: Ints, in_sample: Flags) -> Ints:
    """Each item's part. Texts are taken in the order of their keys, which is random but repeatable.

    Only sampled items are tested. An item that shares a tested text without being sampled is left out.
    """
    texts, text_of = np.unique(text_keys, return_inverse=True)
    sampled = np.unique(text_of[in_sample])
    part_of_text = np.full(len(texts), TRAIN)
    part_of_text[sampled[: round(TEST_SHARE * len(texts))]] = TEST
    # From the other end, so that validation is not short of sampled items.
    part_of_text[np.flatnonzero(part_of_text == TRAIN)[::-1][: round(VALIDATION_SHARE * len(texts))]] = (
        VALIDATION
    )
    parts = part_of_text[text_of]
    return np.where((parts == TEST) & ~in_sample, LEFT_OUT, parts)
