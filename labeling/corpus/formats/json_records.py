"""JSON and JSON Lines, read a record at a time, whether they hold plain rows or a platform's objects."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import orjson

from labeling.corpus import limits, platforms
from labeling.corpus.column_names import USUAL_NAMES, plain_heading
from labeling.corpus.formats.text import Text, open_text, too_long
from labeling.corpus.rows import BATCH_ROWS, Rejection, Rows, Source, Table, as_texts
from labeling.errors import InputError

_X_ARCHIVE_PREFIX = r"window\.YTD\.[\w.]+\s*=\s*"
_START = re.compile(rf'\s*({_X_ARCHIVE_PREFIX}|\{{\s*"|\[\s*(\{{|\["|"[^\n]*",))')
_OPENING = re.compile(rf"\s*(?:{_X_ARCHIVE_PREFIX})?(\[)?")
_GAP = re.compile(r"[\s,]*")
_HALF_CHARACTERS = re.compile(r"\\u[dD][89a-fA-F]")
_NESTED = (dict, list)


def recognises(source: Source) -> bool:
    if source.suffix in (".json", ".jsonl", ".ndjson"):
        return True
    with open_text(source) as text:
        return bool(_START.match(text.file.read(1000)))


def open_table(source: Source) -> Table:
    table = Table(source, "JSON", lambda: _batches(table))
    _ = table.head  # The first records show which platform wrote the file.
    return table


def _batches(table: Table) -> Iterator[Rows]:
    numbers: list[int] = []
    rows: list[dict[str, Any]] = []
    rejected: list[Rejection] = []
    notices = 0
    platform = None
    with open_text(table.source) as text:
        for number, record in _records(text):
            if isinstance(record, Rejection):
                rejected.append(record)
            elif platforms.is_notice(record):
                notices += 1
            else:
                if not (platform and platform.recognises(record)):
                    platform = platforms.find(record)
                try:
                    found = list(platform.rows(record)) if platform else [record]
                except (AttributeError, KeyError, TypeError, IndexError, ValueError):
                    reason = "It lacks fields that its platform always writes."
                    rejected.append(Rejection(number, reason, str(record)))
                    continue
                if platform and found and not table.roles:
                    table.format, table.roles = platform.NAME, platform.ROLES
                notices += not found
                rows += found
                numbers += [number] * len(found)
            if len(rows) + len(rejected) >= BATCH_ROWS:
                yield Rows(numbers, _columns(rows, table.source), text.done, rejected, notices)
                numbers, rows, rejected, notices = [], [], [], 0
    yield Rows(numbers, _columns(rows, table.source), 1.0, rejected, notices)


def _columns(rows: list[dict[str, Any]], source: Source, depth: int = 1) -> dict[str, Sequence[str]]:
    """Nested objects become dotted names, such as `user.name`."""
    if depth > limits.MAX_JSON_DEPTH:
        raise _too_deep(source)
    names = dict.fromkeys(chain.from_iterable(rows))
    cells: dict[str, Sequence[str]] = {}
    for name in names:
        values = [row.get(name) for row in rows]
        kinds = set(map(type, values))
        if dict in kinds:
            inner = _columns([value if type(value) is dict else {} for value in values], source, depth + 1)
            cells.update((f"{name}.{key}", column) for key, column in inner.items())
            values = [None if type(value) is dict else value for value in values]
        if dict not in kinds or any(values):
            try:
                cells[name] = as_texts(values)
            except orjson.JSONEncodeError as error:
                raise _too_deep(source) from error
        if len(cells) > limits.MAX_COLUMNS:
            raise InputError(f"{source.name} has more than {limits.MAX_COLUMNS:,} different fields.")
    return cells


def _too_deep(source: Source) -> InputError:
    return InputError(f"{source.name} is nested more than {limits.MAX_JSON_DEPTH} levels deep.")


def _records(text: Text) -> Iterator[tuple[int, dict[str, Any] | Rejection]]:
    """Objects with their line, or in a JSON document with their place."""
    start = [line.strip() for line in text.file.read(limits.MEGABYTE).split("\n") if line.strip()][:3]
    text.file.seek(0)
    is_lines = bool(start) and start[0][0] != "[" and any(line[0] + line[-1] == "{}" for line in start[:2])
    is_lines = is_lines and not start[0].endswith(("[", "{"))
    has_text: dict[tuple[str, ...], bool] = {}
    place = 0
    try:
        for line, value in _lines(text) if is_lines else _document(text):
            for record in _unwrap(value, has_text):
                place += 1
                if isinstance(record, str):
                    record = {"text": record}
                elif not isinstance(record, dict | Rejection):
                    record = Rejection(line or place, "It is not a JSON object.", str(record))
                yield line or place, record
    except RecursionError as error:
        raise _too_deep(text.source) from error


def _unwrap(value: Any, has_text: dict[tuple[str, ...], bool]) -> Sequence[Any]:
    """The rows inside an envelope such as `{"statuses": [...]}`, or inside a pandas frame."""
    if type(value) is not dict:
        return value if type(value) is list else [value]
    if type(value.get("text")) is str:
        return [value]
    keys = tuple(value)
    if keys not in has_text:
        has_text[keys] = any(plain_heading(key) in USUAL_NAMES["text"] for key in keys)
    parts = list(value.values())
    if has_text[keys] and all(type(part) is list for part in parts) and len(set(map(len, parts))) == 1:
        return [dict(zip(keys, row, strict=True)) for row in zip(*parts, strict=True)]
    if has_text[keys] and all(type(part) is dict and part and next(iter(part)).isdigit() for part in parts):
        return [{key: part.get(row) for key, part in value.items()} for row in parts[0]]
    lists = [part for part in parts if type(part) is list and part and type(part[0]) is dict]
    is_row = has_text[keys] and any(
        type(part) not in _NESTED and plain_heading(key) in USUAL_NAMES["text"] for key, part in value.items()
    )
    if is_row or platforms.find(value) or platforms.is_notice(value):
        return [value]
    if type(value.get("columns")) is list and type(value.get("data")) is list and not lists:
        names = as_texts(value["columns"])
        return [dict(zip(names, row, strict=False)) for row in value["data"] if type(row) is list]
    return max(lists, key=len) if lists and "id" not in value else [value]


def _mended(value: Any) -> Any:
    """Tools that cut tweets short leave half an emoji behind, which no database can store."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _lines(text: Text) -> Iterator[tuple[int, Any]]:
    number = 0
    while lines := text.lines():
        for line in lines:
            number += 1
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
