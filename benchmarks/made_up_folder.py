"""A folder of made-up posts in Parquet files, of any size. It is made once and kept.

Texts have about 170 characters, from 200,000 made-up words with Zipf's frequencies. 85% name one of four
made-up candidates, and some two. 35% of the posts are retweets, from a pool of 300,000 texts with Zipf's
popularity, so copies lie in all files and the commonest has about 2.5% of the posts. A text's true label
follows from its first word, and its other words hint at it.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.studies import CANDIDATES

LABELS = ("positive", "negative", "neutral")
FILE_ROWS, COPIES, DAYS = 250_000, 0.35, 60
REGIONS = [f"Region {number}" for number in range(1, 17)]
_WORDS, _POOL, _HINTS, _AUTHORS = 200_000, 300_000, 40, 2_000_000
_SYLLABLES = [a + b for a in "bcdfglmnprstvz" for b in "aeiouáé"]
_START = np.datetime64("2031-03-01", "s")


@cache
def _vocabulary():
    random = np.random.default_rng(0)
    syllables = np.array(_SYLLABLES)[random.integers(len(_SYLLABLES), size=(_WORDS, 5))]
    lengths = np.clip(np.log10(np.arange(_WORDS) + 10).astype(int) + random.integers(2, size=_WORDS), 1, 5)
    words = ["".join(own[:length]) for own, length in zip(syllables.tolist(), lengths.tolist(), strict=True)]
    words[70::50] = ["#" + word for word in words[70::50]]
    words[95::50] = ["@" + word for word in words[95::50]]
    words[15::20] = [word + "," for word in words[15::20]]
    return [*words, *CANDIDATES]


@cache
def _places():
    return {word: place for place, word in reversed(list(enumerate(_vocabulary())))}


def true_label(text):
    words = text.split()
    return LABELS[_places()[words[2 if words[0] == "RT" else 0]] % 3]


def _zipf(random, most, size):
    """From 0 up to `most`, with chances that fall as 1 / rank."""
    return (np.exp(random.random(size, np.float32) * np.log(most)) - 1).astype(np.int32).clip(0, most - 1)


def _texts(random, count, shift=0.0):
    lengths = random.integers(8, 38, count)
    starts = np.append(0, lengths.cumsum())
    words, target = _zipf(random, _WORDS, starts[-1]), random.integers(len(CANDIDATES), size=count)
    lean = random.random(count) + shift * (target == 0)
    label = np.digitize(lean, [0.4, 0.75])
    # Only a word that no earlier one is spelled like says what its place says.
    sure = np.array([at for word, at in _places().items() if 20_000 < at < _WORDS])
    by_label = [sure[sure % 3 == each] for each in range(3)]
    for each, own in enumerate(by_label):
        words[starts[:-1][label == each]] = random.choice(own, (label == each).sum())
    for place in (2, 4):
        hinted = np.where(random.random(count) < 0.65, label, random.integers(3, size=count))
        words[starts[:-1] + place] = 1000 + 3 * random.integers(_HINTS, size=count) + hinted
    for place, share, named in ((3, 0.85, target), (6, 0.08, random.permutation(target))):
        chosen = random.random(count) < share
        words[starts[:-1][chosen] + place] = _WORDS + named[chosen]
    spelled = pa.array(_vocabulary()).take(words)
    return pc.binary_join(pa.ListArray.from_arrays(starts.astype(np.int32), spelled), " ")


@cache
def _pool():
    return _texts(np.random.default_rng(1), _POOL)


def _named(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast("string"), "")


def posts(number, rows=FILE_ROWS):
    random = np.random.default_rng([2, number])
    copied = _zipf(random, _POOL, rows)
    retweets = pc.binary_join_element_wise(_named("RT @user", copied), _pool().take(copied), ": ")
    own = _texts(random, rows, shift=0.1 * np.sin(number))
    links = pc.binary_join_element_wise(own, _named("https://t.co/x", random.integers(10**9, size=rows)), " ")
    own = pc.if_else(random.random(rows) < 0.3, links, own)
    seconds = np.sort(random.integers(DAYS * 86_400, size=rows))
    return pa.table(
        {
            "id": 10**18 + 1001 * (number * rows + np.arange(rows)) + 7,
            "text": pc.if_else(random.random(rows) < COPIES, retweets, own),
            "created_at": pa.array((_START + seconds).astype("datetime64[us]"), pa.timestamp("us", "UTC")),
            "region": pa.array([*REGIONS, None]).take(_zipf(random, len(REGIONS) + 2, rows).clip(0, 16)),
            "author": _named("user", random.integers(_AUTHORS, size=rows) // (1 + _zipf(random, 50, rows))),
            "lang": pa.repeat("es", rows),
            "likes": _zipf(random, 10_000, rows),
        }
    )


def _write(path, number, rows):
    partial = path.with_suffix(".partial")
    pq.write_table(posts(number, rows), partial, row_group_size=50_000)
    partial.replace(path)


def make(kept: Path, count, rows=FILE_ROWS):
    """A folder with `count` posts. Smaller folders link to the files of larger ones."""
    folder, every = kept / f"{count}-posts", kept / f"files-of-{rows}"
    paths = [every / f"{number:05}.parquet" for number in range(-(-count // rows))]
    for each in (folder, every):
        each.mkdir(parents=True, exist_ok=True)
    if lacking := [(path, number, rows) for number, path in enumerate(paths) if not path.exists()]:
        with ProcessPoolExecutor(2, get_context("spawn")) as pool:
            list(pool.map(_write, *zip(*lacking, strict=True)))
    for path in paths:
        if not (folder / path.name).exists():
            (folder / path.name).hardlink_to(path)
    return folder
