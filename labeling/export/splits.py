"""Divide gold into train, validation and test parts that share no text."""

import numpy as np
from numpy.typing import NDArray

PARTS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST, LEFT_OUT = range(4)
TEST_SHARE, VALIDATION_SHARE = 0.2, 0.1


def split(text_keys: NDArray[np.int64], in_sample: NDArray[np.bool_]) -> NDArray[np.int64]:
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


def sampling_weights(stratum: NDArray[np.int64], in_sample: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each item of the corpus, how many items one sampled item of its stratum stands for."""
    _, place, sizes = np.unique(stratum, return_inverse=True, return_counts=True)
    return (sizes / np.maximum(np.bincount(place, in_sample, len(sizes)), 1))[place]
