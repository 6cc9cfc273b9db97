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
from labeling.export.replacing import replacing
from webapp.accounts import secret_links
from webapp.attaching import attachments
from webapp.collecting import collectors
from webapp.config import Settings
from webapp.db import server_facts, transfer
from webapp.db.database import settings, writing
from webapp.errors import Conflict
from webapp.installation import close_installation, open_installation, opened_installation
from webapp.models.sources import PREDICT
from webapp.runner import job_queue
from webapp.runner.registry import Progress

_MEMBER = "tagvote.db"


def back_up(out: Path, progress: Progress, replace: bool = False) -> None:
    if out.exists() and not replace:
        raise Conflict(f"{out} exists. Choose another name, or pass --replace.")
    if not out.parent.is_dir():
        raise InputError(f"The folder {out.parent} does not exist.")
    with _temporary_installation() as temporary:
        close_installation(open_installation(temporary))
        transfer.copy_to(temporary.sqlite_file, lambda fraction, message: progress(fraction / 2, message))
        progress(0.5, "Compressing")
        packed = temporary.data / "backup.zip"
        packed.touch(0o600)
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(temporary.sqlite_file, _MEMBER)
        with packed.open("rb") as source, replacing(out, 0o600) as file:
            shutil.copyfileobj(source, file)


def restore(file: Path, progress: Progress, replace: bool = False) -> Path | None:
    """Returns where the data that was replaced went, if there was any."""
    occupied = transfer.holds_data()
    if occupied and not replace:
        raise Conflict(
            "This installation holds data already. Restore into an empty one, or pass --replace: "
            "what is here now is then saved as a backup first."
        )
    with _temporary_installation() as temporary:
        progress(0.0, "Checking the backup")
        _unpack(file, temporary.sqlite_file)
        _upgrade(temporary, server_facts.secret_key())
        replaced = settings().data / f"before-restore-{time.time_ns()}.zip" if occupied else None
        if replaced:
            back_up(replaced, lambda *_: progress(0.2, "Saving what is here now"))
        transfer.copy_from(
            temporary.sqlite_file, lambda fraction, message: progress(0.4 + fraction / 2, message)
        )
    # They are of the projects that were here, whose numbers now belong to others.
    shutil.rmtree(settings().ledgers(0).parent, ignore_errors=True)
    return replaced


@contextmanager
def _temporary_installation() -> Iterator[Settings]:
    with TemporaryDirectory() as folder:
        yield Settings(Path(folder).resolve())


def _upgrade(unpacked: Settings, secret_key: str) -> None:
    """Bring a backup to this release's schema, and under this installation's key."""
    with opened_installation(unpacked), writing():
        server_facts.put("secret_key", secret_key)
        secret_links.rekey()
        # A file must not make this server send tweets, nor pay again for what the old one went on to ask.
        for job in job_queue.active(kind=PREDICT):
            job_queue.cancel(job.id)
        attachments.distrust_all()
        collectors.hold_restored()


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
