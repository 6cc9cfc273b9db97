"""JSON and JSON Lines, read a record at a time, whether they hold plain rows or a platform's objects."""

import json
import re
import reprlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, repeat
from types import ModuleType
from typing import Any

import orjson

from labeling.corpus import limits, platforms
from labeling.corpus.archives import X_ARCHIVE_EXTRAS
from labeling.corpus.formats.json_envelopes import unwrap
from labeling.corpus.formats.text import Text, open_text, too_long
from labeling.corpus.platforms import x_archive
from labeling.corpus.platforms.hindsight import Hindsight
from labeling.corpus.platforms.notices import is_notice
from labeling.corpus.platforms.post import Record
from labeling.corpus.rows import BATCH_ROWS, Group, Rejection, Rows, Source, Table, as_texts
from labeling.errors import InputError

_X_ARCHIVE_PREFIX = r"window\.YTD\.[\w.]+\s*=\s*"
_START = re.compile(rf'\s*({_X_ARCHIVE_PREFIX}|\{{\s*"|\[\s*(\{{|\["|"[^\n]*",))')
_OPENING = re.compile(rf"\s*(?:{_X_ARCHIVE_PREFIX})?(\[)?")
_GAP = re.compile(r"[\s,]*")
_HALF_CHARACTERS = re.compile(r"\\u[dD][89a-fA-F]")
_EVENTS = re.compile(r"(?::.*\n\s*)*event: [\w.]+\ndata: |:\)\n:thump")
_PAGING = re.compile(r"(?i)cursor|meta|kind|tag|page|count|next|total")
_ODD_FIELDS = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)
_SHORT = reprlib.Repr()
_SHORT.maxdict, _SHORT.maxstring = 30, 300


def recognises(source: Source) -> bool:
    if source.suffix in (".json", ".jsonl", ".ndjson"):
        return True
    with open_text(source) as text:
        start = text.file.read(1000)
    return bool(_START.match(start) or _EVENTS.match(start))


def open_table(source: Source) -> Table:
    table = Table(source, "JSON", lambda: _batches(table))
    _ = table.head  # The first records show which platform wrote the file.
    return table


def together(sources: Sequence[Source]) -> list[Source]:
    """Let each file of an import see the others. Those that only complete an X archive are not read alone."""
    group = Group(sources)
    read = [source for source in sources if not X_ARCHIVE_EXTRAS.search(source.name)] or sources
    return [replace(source, group=group) for source in read]


def _batches(table: Table) -> Iterator[Rows]:
    numbers: list[int] = []
    rows: list[Record] = []
    rejected: list[Rejection] = []
    notices = 0
    with open_text(table.source) as text:
        for number, row in _rows(table, text):
            if row is None:
                notices += 1
            elif isinstance(row, Rejection):
                rejected.append(row)
            else:
                rows.append(row)
                numbers.append(number)
            if len(rows) + len(rejected) >= BATCH_ROWS:
                yield Rows(numbers, _columns(rows, table.source), text.done, rejected, notices)
                numbers, rows, rejected, notices = [], [], [], 0
    yield Rows(numbers, _columns(rows, table.source), 1.0, rejected, notices)


def _rows(table: Table, text: Text) -> Iterator[tuple[int, Record | Rejection | None]]:
    """None is a notice."""
    platform = None
    for number, record in _records(text):
        found: Sequence[Record | Rejection | None]
        if isinstance(record, Rejection):
            found = [record]
        elif is_notice(record):
            found = [None]
        elif (platform and platform.recognises(record)) or (platform := platforms.find(record)):
            try:
                found = _posts(platform, record, table.source)
            except _ODD_FIELDS:
                found = [
                    Rejection(number, "It lacks fields that its platform always writes.", _SHORT.repr(record))
                ]
            if not table.roles and any(type(row) is dict for row in found):
                table.format, table.roles = platform.NAME, platform.ROLES
        else:
            is_empty_page = [] in record.values() and all(
                part == [] or _PAGING.search(key) for key, part in record.items()
            )
            found = [None if is_empty_page else record]
        for row in found or [None]:
            yield number, row


def _posts(platform: ModuleType, record: Record, source: Source) -> list[Record | None]:
    found: list[Record | None] = list(platform.rows(record))
    if not any(found) or not hasattr(platform, "CHANGES"):
        return found
    if (hindsight := source.group.hindsight.get(platform)) is None:
        # This source knows its encoding by now, and detecting that again can take a pass over the file.
        others = [source if each.path == source.path else each for each in source.group.sources]
        hindsight = source.group.hindsight[platform] = look_ahead(platform, others or [source])
    if platform is x_archive:
        for row in filter(None, found):
            x_archive.complete(row, hindsight)
    return [row if row and hindsight.stands(row) else None for row in found]


def look_ahead(platform: ModuleType, sources: Sequence[Source]) -> Hindsight:
    """Searching the text first is many times faster than parsing it all twice."""
    hindsight = Hindsight()

    def tells(part: str) -> bool:
        return any(pattern.search(part) for pattern in platform.CHANGES)

    for source in sources:
        # What is wrong with a file or a record is said when its turn comes.
        with suppress(InputError), open_text(source) as text:
            if not any(map(tells, iter(text.block, ""))):
                continue
            text.file.seek(0)
            for _, record in _records(text, tells):
                with suppress(*_ODD_FIELDS):
                    if isinstance(record, dict) and (platform.recognises(record) or is_notice(record)):
                        platform.look_ahead(record, hindsight)
    return hindsight


def _columns(rows: list[dict[str, Any]], source: Source, depth: int = 1) -> dict[str, Sequence[str]]:
    """Nested objects become dotted names, such as `user.name`."""
    if depth > limits.MAX_JSON_DEPTH:
        raise _too_deep(source)
    names = dict.fromkeys(chain.from_iterable(rows))
    cells: dict[str, Sequence[str]] = {}
    for name in names:
        values: list[Any] = list(map(dict.get, rows, repeat(name)))
        kinds = set(map(type, values))
        if dict in kinds:
            inner = _columns([value if type(value) is dict else {} for value in values], source, depth + 1)
            cells.update((f"{name}.{key}", column) for key, column in inner.items())
            values = [None if type(value) is dict else value for value in values]
        if dict not in kinds or any(values):
            try:
                cells[name] = values if kinds == {str} else as_texts(values)
            except orjson.JSONEncodeError as error:
                raise _too_deep(source) from error
        if len(cells) > limits.MAX_COLUMNS:
            raise InputError(f"{source.name} has more than {limits.MAX_COLUMNS:,} different fields.")
    return cells


def _too_deep(source: Source) -> InputError:
    return InputError(f"{source.name} is nested more than {limits.MAX_JSON_DEPTH} levels deep.")


def _records(text: Text, wanted: Callable[[str], bool] = bool) -> Iterator[tuple[int, Record | Rejection]]:
    """Objects with their line, or in a JSON document with their place. Lines not `wanted` may be skipped."""
    start = [line.strip() for line in text.file.read(limits.MEGABYTE).split("\n") if line.strip()][:3]
    text.file.seek(0)
    is_lines = bool(start) and start[0][0] != "[" and any(line[0] + line[-1] == "{}" for line in start[:2])
    is_lines = is_lines and not start[0].endswith(("[", "{"))
    values = _lines(text, wanted) if is_lines else _document(text)
    if _EVENTS.match("\n".join(start)):
        values = _events(text)
    place = 0
    try:
        for line, value in values:
            for record in unwrap(value):
                place += 1
                if isinstance(record, str):
                    record = {"text": record}
                elif not isinstance(record, dict | Rejection):
                    record = Rejection(line or place, "It is not a JSON object.", _SHORT.repr(record))
                yield line or place, record
    except RecursionError as error:
        raise _too_deep(text.source) from error


def _mended(value: Any) -> Any:
    """Tools that cut tweets short leave half an emoji behind, which no database can store."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _events(text: Text) -> Iterator[tuple[int, Any]]:
    """Server-sent events, as Mastodon's stream sends them over HTTP, become its other frames."""
    event = ""
    for number, line in enumerate(chain.from_iterable(iter(text.lines, [])), 1):
        field, _, value = map(str.strip, line.partition(":"))
        if field == "event":
            event = value
        elif field == "data":
            yield number, {"event": event, "payload": value}


def _lines(text: Text, wanted: Callable[[str], bool]) -> Iterator[tuple[int, Any]]:
    number = 0
    while lines := text.lines():
        for line in lines:
            number += 1
            if not wanted(line):
                continue
            try:
                yield number, orjson.loads(line)
            except orjson.JSONDecodeError:
                if line := line.strip(" \t\n,\ufeff"):
                    try:
                        yield number, _mended(json.loads(line, strict=False))
                    except ValueError:
                        yield number, Rejection(number, "It is not valid JSON; it may be cut short.", line)


def _document(text: Text) -> Iterator[tuple[int, Any]]:
    """The elements of an array, or values one after another, without holding the whole file."""
    decode = json.JSONDecoder(strict=False).raw_decode
    buffer = text.file.read(limits.MEGABYTE)
    at, lines_before, in_array = 0, 0, False
    while True:
        if not in_array and (opening := _OPENING.match(buffer, at)):
            at, in_array = opening.end(), bool(opening[1])
        at = gap.end() if (gap := _GAP.match(buffer, at)) else at
        if in_array and buffer.startswith("]", at):
            at, in_array = at + 1, False
            continue
        try:
            value, end = decode(buffer, at)
        except ValueError as error:
            if len(buffer) - at > limits.MAX_RECORD_LENGTH:
                raise too_long(text.source) from error
            position = getattr(error, "pos", at)
            may_be_cut = "Unterminated" in str(error) or position > len(buffer) - 20
            if may_be_cut and (more := text.file.read(max(limits.MEGABYTE, len(buffer) - at))):
                lines_before += buffer.count("\n", 0, at)
                buffer, at = buffer[at:] + more, 0
                continue
            if not in_array and not buffer[at:].strip("; \n"):
                return
            line = lines_before + buffer.count("\n", 0, position) + 1
            cause = "it ends too early" if position >= len(buffer.rstrip()) else getattr(error, "msg", error)
            raise InputError(f"{text.source.name} is not valid JSON at line {line}: {cause}.") from error
        yield 0, _mended(value) if _HALF_CHARACTERS.search(buffer, at, end) else value
        at = end
