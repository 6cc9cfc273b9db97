"""Strata, and the order in which new items are handed out. Item ids are packed as uint32 offsets."""

import time

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from webapp.db.tables.base import NEVER_REUSE_IDS, Base, GivenKey, Key, ProjectId


class Stratum(Base):
    __tablename__ = "strata"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    declared: Mapped[bytes]  # items that an import declared to be a random sample
    members: Mapped[bytes]


class Lineup(Base):
    """The items that waited when the rates were last set, in the order of the draw."""

    __tablename__ = "lineups"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    live: Mapped[bool]  # One is. Another may be on its way in or out.
    size: Mapped[int]
    position: Mapped[int]
    basis: Mapped[str]  # the corpus and the choices that the rates follow
    steered: Mapped[bool]
    scored: Mapped[bool]  # by a model
    made_at: Mapped[float] = mapped_column(default=time.time)
    base_id: Mapped[int | None]  # the earlier lineup whose clocks it shares, if it has none of its own


class LineupFront(Base):
    """What it takes to put further items into a lineup. Clicks do not read it."""

    __tablename__ = "lineup_fronts"

    lineup_id: Mapped[GivenKey] = mapped_column(ForeignKey("lineups.id", ondelete="CASCADE"))
    data: Mapped[bytes]


class LineupChunk(Base):
    """A lineup is stored in pieces, so that a click reads one small row."""

    __tablename__ = "lineup_chunks"

    lineup_id: Mapped[GivenKey] = mapped_column(ForeignKey("lineups.id", ondelete="CASCADE"))
    number: Mapped[GivenKey]
    items: Mapped[bytes]


class LineupClocks(Base):
    """Every item's clock and rate, in pieces that are quick to write. See `lineups.RECORD`."""

    __tablename__ = "lineup_clocks"

    lineup_id: Mapped[GivenKey] = mapped_column(ForeignKey("lineups.id", ondelete="CASCADE"))
    number: Mapped[GivenKey]
    records: Mapped[bytes]
