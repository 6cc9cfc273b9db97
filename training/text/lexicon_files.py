"""Reads lexicons as they are published: SentiLex, or a word and its score on each line or row."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from labeling.corpus.formats import excel, parquet
from labeling.corpus.formats.text import open_text
from labeling.corpus.tables import read_table, unpacked
from labeling.errors import InputError
from labeling.export.formulas import unguard
from labeling.names import plain_letters

MAX_ENTRIES = 200_000
MAX_ENTRY_LENGTH = 100
MAX_ENTRY_WORDS = 8
MAX_SCORE = 100
_LONGEST_LINE = 1000
# Before the first entry there may be a title and a header.
_MOST_HEADINGS = 5

_NAMED_SCORES = {
    **dict.fromkeys(("positive", "positivo", "positiva", "positief", "pos"), 1.0),
    **dict.fromkeys(("negative", "negativo", "negativa", "negatief", "neg"), -1.0),
    **dict.fromkeys(("neutral", "neutro", "neutra", "neutraal", "neu"), 0.0),
}
# An inflected entry is "form,lemma.PoS=…", and a lemma's is "lemma.PoS=…".
_SENTILEX = re.compile(r"([^,]+?)(?:,[^=]+)?\.PoS=.*?POL:N[01]=(-?\d)", re.IGNORECASE)
_HEADER = re.compile(r'[\t,;|] *"?(score|polari|valu|valor|waarde|sentim|weight|label)')
_QUOTED = re.compile(r'"(.+)"')
_COMMA_CELLS = re.compile(r'("(?:[^"]|"")+"|[^,]+),\s*("[^"]+"|[^,]+)')
_JOINED_WORDS = re.compile(r"[^\W_][\w'’ -]{3,}")


def read_lexicon(path: Path, name: str | None = None) -> dict[str, float]:
    name = name or path.name
    return parse_lexicon(_lines(path, name), name)


def parse_lexicon(lines: Iterable[str], name: str) -> dict[str, float]:
    entries: dict[str, float] = {}
    headings, past_header = 0, False
    for number, line in enumerate(lines, 1):
        line = line.strip()
        if not line.strip(',;"\t '):
            continue
        if entry := _entry_on(line):
            entries.pop(entry[0], None)  # The last line counts, also against another spelling.
            entries[entry[0]] = entry[1]
            if len(entries) > MAX_ENTRIES:
                raise InputError(f"A lexicon can have at most {MAX_ENTRIES:,} entries.")
        elif not line.startswith("#"):
            headings += 1
            if entries or past_header or headings > _MOST_HEADINGS:
                raise InputError(
                    f"Line {number} of {name} is not a word and a score: “{line[:60]}”. A score is positive, "
                    f"negative, neutral or a number within ±{MAX_SCORE}, after a tab, comma or semicolon."
                )
            past_header = bool(_HEADER.search(plain_letters(line)))
    if not entries:
        raise InputError(f"{name} has no line with a word and a score, such as “great,1”.")
    return entries


def typed_entry(word: str, score: object) -> tuple[str, float]:
    if not word.isprintable() or (entry := _entry(word, str(score))) is None:
        raise InputError(
            f"“{word[:40]}” needs a score within ±{MAX_SCORE}, and an entry has up to "
            f"{MAX_ENTRY_WORDS} words and {MAX_ENTRY_LENGTH} printable characters."
        )
    return entry


def with_spaces(entry: str) -> str:
    """Lexicons write phrases as sin_duda. In ^_^, o_O, @a_name and #a_tag, the underscore is meant."""
    return entry.replace("_", " ") if _JOINED_WORDS.fullmatch(entry) else entry


def _entry_on(line: str) -> tuple[str, float] | None:
    if len(line) > _LONGEST_LINE:
        return None
    readings = [found.groups()] if "pos=" in line.lower() and (found := _SENTILEX.match(line)) else []
    readings += [tuple(line.split(separator)[:2]) for separator in "\t;|" if separator in line]
    readings += [found.groups()] if (found := _COMMA_CELLS.match(line)) else []
    readings = readings or [line.rpartition(" ")[::2]]
    # The score may also come first.
    for word, score in [*readings, *(reading[::-1] for reading in readings if _is_number(reading[0]))]:
        # Tagvote's own download guards entries such as =) against being run by a spreadsheet.
        if entry := _entry(unguard([_unquoted(word)])[0], _unquoted(score)):
            return entry
    return None


def _entry(word: str, score: str) -> tuple[str, float] | None:
    word, value = " ".join(with_spaces(word).split()), _score(score)
    if value is None or not 0 < len(word) <= MAX_ENTRY_LENGTH or word.count(" ") >= MAX_ENTRY_WORDS:
        return None
    return word.lower() if word[0].isalpha() else word, value  # Emoticons such as :D keep their case.


def _is_number(cell: str) -> bool:
    return _score(cell) is not None and not cell[0].isalpha()


def _unquoted(cell: str) -> str:
    return found[1].replace('""', '"') if (found := _QUOTED.fullmatch(cell.strip())) else cell.strip()


def _score(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return _NAMED_SCORES.get(plain_letters(cell))
    return value if math.isfinite(value) and abs(value) <= MAX_SCORE else None


def _lines(path: Path, name: str) -> Iterator[str]:
    with unpacked([(path, name)]) as sources:
        for source in sources:
            if excel.recognises(source) or parquet.recognises(source):
                yield from map("\t".join, read_table(source.path, name=source.name, header=False).to_numpy())
            else:
                with open_text(source) as text:
                    while lines := text.lines():
                        yield from lines
