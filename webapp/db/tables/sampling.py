"""Strata, and the orders in which new items are handed out. Item ids are packed as uint32 offsets."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from webapp.db.tables.base import NEVER_REUSE_IDS, Base, GivenKey, Key, ProjectId


class Stratum(Base):
    __tablename__ = "strata"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    weight: Mapped[float]  # sampling rate, relative to the other strata
    declared: Mapped[bytes]  # items that an import declared to be a random sample
    members: Mapped[bytes]  # in key order


class Lineup(Base):
    """Items not yet handed out, in order: a stratum's by key or, with no stratum, the model's ranking."""

    __tablename__ = "lineups"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    stratum_id: Mapped[int | None] = mapped_column(ForeignKey("strata.id", ondelete="CASCADE"))
    size: Mapped[int]
    position: Mapped[int]
    weight: Mapped[float]
    drawn: Mapped[int]
    next_key: Mapped[float]


class LineupChunk(Base):
    """A lineup is stored in pieces, so that a click reads one small row."""

    __tablename__ = "lineup_chunks"

    lineup_id: Mapped[GivenKey] = mapped_column(ForeignKey("lineups.id", ondelete="CASCADE"))
    number: Mapped[GivenKey]
    items: Mapped[bytes]
