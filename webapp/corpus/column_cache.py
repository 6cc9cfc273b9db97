"""Arrays that take a walk through all posts to make, kept as blobs until the posts change."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
from sqlalchemy import select, update
from xxhash import xxh3_64_hexdigest

from training.archives import DamagedArchive, pack, unpack
from webapp.db import blobs
from webapp.db.database import db, in_snapshot, is_writing, writing
from webapp.db.tables.projects import Project
from webapp.projects import stamps

Arrays = dict[str, Any]
"""Arrays, and lists of texts."""
_FOLDER = "post-columns/"
_LIST = "list "


def read(project: Project, name: str, make: Callable[[], Arrays], *parts: stamps.Part) -> Arrays:
    """`parts` are what it depends on besides the posts' cells. Inside a transaction nothing is stored."""
    folder = _folder(project, name, parts)
    for blob in blobs.names(project.id, folder):
        with suppress(DamagedArchive):  # as it is while another process is still writing it
            return from_bytes(blobs.get(project.id, blob))
    made = make()
    if not (in_snapshot() or is_writing()):
        blobs.put(project.id, folder + secrets.token_hex(8), to_bytes(made))
        # By the stamp of now, so that a copy of what was erased meanwhile goes too.
        current = _folder(project, name, parts)
        for blob in blobs.names(project.id, current.rsplit("/", 2)[0]):
            if not blob.startswith(current):
                blobs.delete(project.id, blob)
    return made


def before_additions(project: Project, name: str) -> Arrays | None:
    """What `read` has kept, if posts have only been added since."""
    folder, now, _ = _folder(project, name, ()).rsplit("/", 2)
    for blob in blobs.names(project.id, folder):
        if blob.split("/")[-2].partition(".")[2] == now.partition(".")[2]:
            with suppress(DamagedArchive):
                return from_bytes(blobs.get(project.id, blob))
    return None


def has(project: Project, name: str, *parts: stamps.Part) -> bool:
    return bool(blobs.names(project.id, _folder(project, name, parts)))


def name_until_outdated(project: Project, name: str) -> str:
    """For a blob that its owner extends with new posts."""
    revision = db.session.scalar(select(Project.posts_revision).filter_by(id=project.id))
    return f"{_FOLDER}{name}-{revision}"


def outdate(project: Project) -> None:
    """Call it when stored posts have changed or gone. New posts need no call."""
    with writing(background=True, keep_loaded=True):
        raised = update(Project).values(posts_revision=Project.posts_revision + 1)
        db.session.execute(raised.filter_by(id=project.id))
    for blob in blobs.names(project.id, _FOLDER):
        blobs.delete(project.id, blob)


def to_bytes(arrays: Arrays) -> bytes:
    return pack(dict(map(_encoded, arrays.items())))


def from_bytes(stored: bytes | None) -> Arrays:
    return dict(map(_decoded, unpack(stored).items()))


def _folder(project: Project, name: str, parts: tuple[stamps.Part, ...]) -> str:
    return f"{_FOLDER}{xxh3_64_hexdigest(name.encode())}/{stamps.of(project, 'posts', *parts)}/"


def _encoded(entry: tuple[str, Any]) -> tuple[str, Any]:
    name, value = entry
    return (_LIST + name, np.frombuffer(orjson.dumps(value), np.uint8)) if isinstance(value, list) else entry


def _decoded(entry: tuple[str, Any]) -> tuple[str, Any]:
    name, value = entry
    return (name.removeprefix(_LIST), orjson.loads(value.tobytes())) if name.startswith(_LIST) else entry
