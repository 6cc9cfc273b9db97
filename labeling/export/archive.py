"""Stream several files as one zip."""

import re
import time
import zipfile
from collections.abc import Iterable, Iterator

from labeling.export.writers import Pipe
from labeling.names import plain_letters


def zipped(files: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    pipe = Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, blocks in files:
            entry = zipfile.ZipInfo(name, time.gmtime()[:6])
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
            with archive.open(entry, "w", force_zip64=True) as member:
                for block in blocks:
                    member.write(block)
                    yield pipe.drain()
    yield pipe.drain()


def file_names(names: Iterable[str]) -> dict[str, str]:
    """A name for each that is safe on any system, and differs from the others."""
    safe: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[\W_]+", "-", plain_letters(name)).strip("-")[:50] or "target"
        while stem in safe.values():
            stem += f"-{len(safe)}"
        safe[name] = stem
    return safe
