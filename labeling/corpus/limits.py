"""Limits on what is read. docs/importing.md states them."""

MEGABYTE = 1 << 20

MAX_UPLOAD_BYTES = 1024 * MEGABYTE
MAX_UNPACKED_BYTES = 20 * 1024 * MEGABYTE
# Tweets pack about 10 to 1. Far beyond that, an archive is made to fill the disk.
MAX_PACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 64 * MEGABYTE
MAX_ARCHIVE_DEPTH = 2
MAX_FILES = 1000
# The memory for loading a sheet, for the smallest workbook and for the largest.
LEAST_SHEET_BYTES = 256 * MEGABYTE
MAX_SHEET_BYTES = 4096 * MEGABYTE
MAX_PARQUET_BATCH_BYTES = 512 * MEGABYTE
MAX_RECORD_LENGTH = 64 * MEGABYTE
MAX_JSON_DEPTH = 50
MAX_COLUMNS = 1000
MAX_TEXT_LENGTH = 30_000
MAX_NAME_LENGTH = 80
MAX_ID_LENGTH = 200
MAX_TARGETS = 200
MAX_ALIASES = 200
MAX_ANNOTATORS = 50_000
MAX_KEPT_REJECTIONS = 100_000


def unpacked_bytes(packed_bytes: int) -> int:
    """What files of this size may unpack to."""
    return min(max(ALWAYS_UNPACKED_BYTES, packed_bytes * MAX_PACKING_RATIO), MAX_UNPACKED_BYTES)
