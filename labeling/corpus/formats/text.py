"""Bytes as text, for the formats that are text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from charset_normalizer import from_bytes

from labeling.corpus import limits
from labeling.corpus.rows import Source
from labeling.errors import InputError

_BLOCK = 1 << 16
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


@dataclass
class Text:
    file: io.TextIOWrapper
    source: Source

    @property
    def done(self) -> float:
        return self.file.buffer.tell() / max(1, self.source.path.stat().st_size)

    def lines(self, size: int = 2 * limits.MEGABYTE) -> list[str]:
        """The next whole lines, about `size` characters of them."""
        block = self.file.read(size)
        rest = self.file.readline(limits.MAX_RECORD_LENGTH)
        if len(rest) == limits.MAX_RECORD_LENGTH:
            raise too_long(self.source)
        return io.StringIO((block + rest).replace("\0", "")).readlines()


def too_long(source: Source) -> InputError:
    megabytes = limits.MAX_RECORD_LENGTH // limits.MEGABYTE
    return InputError(f"{source.name} has a line or record of over {megabytes} MB. Save one tweet a line.")


def _not_text(source: Source) -> InputError:
    return InputError(
        f"{source.name} is not text in one encoding (UTF-8, UTF-16 or Windows-1252). Save it again as UTF-8."
    )


def _telling_bytes(source: Source) -> bytes:
    """The first block that is more than ASCII: the rest reads alike in every encoding."""
    with source.path.open("rb") as file:
        while block := file.read(_BLOCK):
            if b"\0" in block[:200]:
                return block
            block += file.readline(limits.MAX_RECORD_LENGTH)
            if not block.isascii():
                return block
    return b""


@contextmanager
def open_text(source: Source) -> Iterator[Text]:
    match = from_bytes(_telling_bytes(source), cp_isolation=_ENCODINGS, threshold=10).best()
    if match is None:
        raise _not_text(source)
    with source.path.open(encoding="utf_8_sig" if match.encoding == "utf_8" else match.encoding) as file:
        try:
            yield Text(file, source)
        except UnicodeError as error:
            raise _not_text(source) from error
