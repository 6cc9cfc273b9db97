"""Backups. One is a zip that holds a SQLite database, whichever database it was taken from.

So an old backup opens through the ordinary migrations, and a study can move between the two databases.
"""

import shutil
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from labeling.errors import InputError
from webapp.config import Settings
from webapp.db import transfer
from webapp.db.database import settings
from webapp.errors import Conflict
from webapp.installation import close_installation, open_installation
from webapp.runner.registry import Progress

_MEMBER = "tagvote.db"


def back_up(out: Path, progress: Progress, replace: bool = False) -> None:
    if out.exists() and not replace:
        raise Conflict(f"{out} exists. Choose another name, or pass --replace.")
    if not out.parent.is_dir():
        raise InputError(f"The folder {out.parent} does not exist.")
    # Beside its destination, so that the finished file appears in one step.
    with _scratch(out.parent) as scratch:
        _migrate(scratch)
        transfer.copy_to(scratch.sqlite_file, lambda fraction, message: progress(fraction / 2, message))
        progress(0.5, "Compressing")
        packed = scratch.data / "backup.zip"
        packed.touch(0o600)
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(scratch.sqlite_file, _MEMBER)
        packed.replace(out)


def restore(file: Path, progress: Progress, replace: bool = False) -> Path | None:
    """Returns where the data that was replaced went, if there was any."""
    occupied = transfer.holds_data()
    if occupied and not replace:
        raise Conflict(
            "This installation holds data already. Restore into an empty one, or pass --replace: "
            "what is here now is then saved as a backup first."
        )
    with _scratch(settings().data) as scratch:
        progress(0.0, "Checking the backup")
        _unpack(file, scratch.sqlite_file)
        _migrate(scratch)
        replaced = settings().data / f"before-restore-{time.time_ns()}.zip" if occupied else None
        if replaced:
            back_up(replaced, lambda *_: progress(0.2, "Saving what is here now"))
        transfer.copy_from(
            scratch.sqlite_file, lambda fraction, message: progress(0.4 + fraction / 2, message)
        )
    return replaced


@contextmanager
def _scratch(parent: Path) -> Iterator[Settings]:
    with TemporaryDirectory(dir=parent, prefix=".tagvote-") as folder:
        yield Settings(Path(folder).resolve())


def _migrate(scratch: Settings) -> None:
    close_installation(open_installation(scratch))


def _unpack(file: Path, database: Path) -> None:
    try:
        with zipfile.ZipFile(file) as archive:
            if archive.getinfo(_MEMBER).file_size > shutil.disk_usage(database.parent).free:
                raise InputError("There is not enough free disk space to unpack this backup.")
            archive.extract(_MEMBER, database.parent)
        damage = transfer.damage_in(database)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        damage = str(error)
    except KeyError:
        damage = f"it holds no {_MEMBER}"
    if damage:
        raise InputError(
            f"{file.name} is damaged or is not a Tagvote backup ({damage}). Nothing was changed."
        )
