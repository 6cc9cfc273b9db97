"""A folder of Parquet files that stays where it is."""

from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from webapp.db.tables.base import Base, GivenKey


class Attachment(Base):
    __tablename__ = "attachments"

    project_id: Mapped[GivenKey] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))
    folder: Mapped[str]
    scheduler: Mapped[str | None]
    options: Mapped[dict[str, Any]]  # as an import's
    size: Mapped[int]  # about how many texts the first draw takes
    # An administrator of this installation named the folder and the scheduler. A restored backup's are not.
    confirmed: Mapped[bool]
    # Each of these is empty until its step has run, and names the blobs or the file with the rest.
    draw: Mapped[dict[str, Any]]
    model: Mapped[dict[str, Any]]  # the one that files are being scored with
    sums: Mapped[dict[str, Any]]
