"""Posts as Tagvote's own feeds give them, which are rows already."""

from collections.abc import Iterator

from labeling.corpus.platforms.post import POST_ROLES, Record

NAME = "Collected posts"
ROLES = POST_ROLES
_MARK = "collected by Tagvote"


def record(row: Record) -> Record:
    return {_MARK: 1, **row}


def recognises(record: Record) -> bool:
    return _MARK in record


def rows(record: Record) -> Iterator[Record]:
    yield {key: value for key, value in record.items() if key != _MARK}
