"""Named arrays as bytes. The format has checksums and holds no objects, so reading it runs no code."""

import io
import zipfile
import zlib
from typing import Any

import numpy as np


class DamagedArchive(Exception):
    """The bytes are not what was stored, or are from another release. Derive the data again."""


def pack(arrays: dict[str, Any], compressed: bool = False) -> bytes:
    file = io.BytesIO()
    (np.savez_compressed if compressed else np.savez)(file, allow_pickle=False, **arrays)
    return file.getvalue()


def unpack(data: bytes | None) -> dict[str, Any]:
    try:
        with np.load(io.BytesIO(data or b""), allow_pickle=False) as archive:
            return dict(archive)
    except (zipfile.BadZipFile, zlib.error, ValueError, TypeError, EOFError, OSError, RuntimeError) as error:
        raise DamagedArchive(str(error)) from error
