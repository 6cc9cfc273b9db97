"""Bytes as text, for the formats that are text."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from charset_normalizer import from_bytes

from labeling.corpus import limits
from labeling.corpus.rows import Source
from labeling.errors import InputError

_BLOCK = 1 << 16
_NARROW, _WIDE = ["utf_8", "cp1252"], ["utf_16", "utf_16_le", "utf_16_be"]
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff")


@dataclass
class Text:
    file: io.TextIOWrapper
    source: Source

    @property
    def done(self) -> float:
        return os.lseek(self.file.fileno(), 0, os.SEEK_CUR) / max(1, self.source.path.stat().st_size)

    def lines(self, size: int = 2 * limits.MEGABYTE) -> list[str]:
        """The next whole lines, about `size` characters of them."""
        lines = []
        for line in iter(partial(self.file.readline, limits.MAX_RECORD_LENGTH), ""):
            lines.append(line)
            if (size := size - len(line)) <= 0:
                break
        if lines and len(lines[-1]) == limits.MAX_RECORD_LENGTH:
            raise too_long(self.source)
        return lines


def too_long(source: Source) -> InputError:
    megabytes = limits.MAX_RECORD_LENGTH // limits.MEGABYTE
    return InputError(f"{source.name} has a line or record of over {megabytes} MB. Save one tweet a line.")


def _not_text(source: Source) -> InputError:
    return InputError(
        f"{source.name} is not text in one encoding (UTF-8, UTF-16 or Windows-1252). Save it again as UTF-8."
    )


def _telling_bytes(source: Source) -> bytes:
    """The first line that is more than ASCII: those before it read alike in every encoding."""
    with source.path.open("rb") as file:
        while block := file.read(_BLOCK) + file.readline(limits.MAX_RECORD_LENGTH):
            if not block.isascii():
                return next(line for line in block.split(b"\n") if not line.isascii())
    return b""


def _whole_characters(wide: bytes) -> bytes:
    """UTF-16 without the half of an emoji that it may have been cut at."""
    return wide[:-2] if wide[-1] & 0xFC == 0xD8 else wide


@contextmanager
def open_text(source: Source) -> Iterator[Text]:
    is_wide = source.start.startswith(_WIDE_MARKS) or source.start.count(0) > len(source.start) // 8
    sample, candidates = (
        (_whole_characters(source.start), _WIDE) if is_wide else (_telling_bytes(source), _NARROW)
    )
    matches = from_bytes(sample, cp_isolation=candidates, threshold=10, preemptive_behaviour=False)
    # Tweets are too odd for its ranking by language: what is valid UTF-8 is UTF-8.
    match = next((each for each in matches if each.encoding == "utf_8"), matches.best())
    if match is None:
        raise _not_text(source)
    with source.path.open(encoding="utf_8_sig" if match.encoding == "utf_8" else match.encoding) as file:
        try:
            yield Text(file, source)
        except UnicodeError as error:
            raise _not_text(source) from error
