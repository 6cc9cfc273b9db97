"""Named files kept in the database, so that machines need to share nothing else.

Outside `writing()` a blob is written a part at a time and clicks go on meanwhile. Give each new content a
new name, and point to it only once `put` has returned.
"""

import io
from collections.abc import Iterator
from typing import IO

from sqlalchemy import bindparam, insert, select
from sqlalchemy import delete as sql_delete

from webapp.db.database import db, writing
from webapp.db.tables.server import Blob

PART_BYTES = 512 << 10
# Built once, which takes longer than running them.
_NAMED = (Blob.project_id == bindparam("project"), Blob.name == bindparam("blob"))
_PART = select(Blob.data).where(*_NAMED, Blob.part == bindparam("number"))
_NUMBERS = select(Blob.part).where(*_NAMED).order_by(Blob.part.desc())


def put(project_id: int, name: str, content: bytes | IO[bytes]) -> None:
    source = io.BytesIO(content) if isinstance(content, bytes) else content
    delete(project_id, name)
    part = 0
    while (data := source.read(PART_BYTES)) or part == 0:
        with writing(background=True, keep_loaded=True):
            row = {"project_id": project_id, "name": name, "part": part, "data": data}
            db.session.connection().execute(insert(Blob), row)
        part += 1


def parts(project_id: int, name: str) -> Iterator[bytes]:
    own, part = {"project": project_id, "blob": name}, 0
    while (data := db.session.scalar(_PART, own | {"number": part})) is not None:
        yield data
        part += 1


def get(project_id: int, name: str) -> bytes | None:
    found = list(parts(project_id, name))
    return b"".join(found) if found else None


def get_whole(project_id: int, name: str) -> bytes:
    """In one read, for a blob that is replaced inside `writing()` under the same name. Empty if missing."""
    query = select(Blob.data).filter_by(project_id=project_id, name=name).order_by(Blob.part)
    return b"".join(db.session.scalars(query))


def names(project_id: int, prefix: str = "") -> list[str]:
    query = select(Blob.name).filter_by(project_id=project_id, part=0)
    return list(db.session.scalars(query.where(Blob.name.startswith(prefix, autoescape=True))))


def delete(project_id: int, name: str) -> None:
    for part in db.session.scalars(_NUMBERS, {"project": project_id, "blob": name}).all():
        with writing(background=True, keep_loaded=True):
            db.session.execute(sql_delete(Blob).filter_by(project_id=project_id, name=name, part=part))
