"""Made-up tweets of a realistic length and mix, for the timing benchmarks."""

import csv
import random
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

CANDIDATES = ("Álvarez", "Brandt", "Costa", "Dekker", "Eze")
COLUMNS = ("id", "created_at", "user", "region", "retweets", "text")
_SYLLABLES = [start + vowel for start in ("", *"bcdfglmnprstv") for vowel in "aeiou"]
_RETWEET_SHARE = 0.3
_START = 1_700_000_000


def rows(count: int, seed: int = 1) -> Iterator[tuple[str, ...]]:
    """About 140 characters each. Most name a candidate, half have a link, and some are retweets."""
    rng = random.Random(seed)
    words = ["".join(rng.choices(_SYLLABLES, k=rng.randint(1, 4))) for _ in range(20_000)]
    words += ["elección", "país", "mañana", "😀", "¿qué?", '"sí",'] * 150
    recent: list[str] = []
    for number in range(count):
        if recent and rng.random() < _RETWEET_SHARE:
            text = f"RT @user{rng.randrange(50_000)}: {rng.choice(recent)}"
        else:
            parts = rng.choices(words, k=rng.randint(8, 30)) + rng.sample(
                CANDIDATES, rng.choice((0, 1, 1, 1, 2))
            )
            text = " ".join(parts) + (f" https://t.co/{rng.getrandbits(40):x}" if rng.random() < 0.5 else "")
            recent = [*recent[-200:], text]
        moment = datetime.fromtimestamp(_START + 3 * number, UTC).isoformat()
        author, region = f"user{rng.randrange(50_000)}", f"Region {rng.randrange(12)}"
        yield (
            str(1_720_000_000_000_000_001 + 7919 * number),
            moment,
            author,
            region,
            str(rng.randrange(99)),
            text,
        )


def write_csv(path: Path, count: int, seed: int = 1) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        writer.writerows(rows(count, seed))
    return path
