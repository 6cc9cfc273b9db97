"""Accounts, their memberships, and the secrets that let them in. Only hashes of secrets are stored."""

import secrets
import time
import unicodedata
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from webapp.db.tables.base import NEVER_REUSE_IDS, Base, GivenKey, Key, ProjectId
from webapp.db.tables.projects import Project

ROLES = ("annotator", "researcher", "coordinator")
OUTSIDER = "none"


def name_key(name: str) -> str:
    """Two names are the same if they differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def covers(own_role: str, needed_role: str) -> bool:
    return ROLES.index(own_role) >= ROLES.index(needed_role)


def new_session_key() -> str:
    return secrets.token_hex(16)


class User(Base):
    __tablename__ = "users"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    is_admin: Mapped[bool] = mapped_column(default=False)
    # Part of every sign-in cookie: replacing it signs the user out everywhere.
    session_key: Mapped[str] = mapped_column(default=new_session_key)
    locale: Mapped[str | None]
    created_at: Mapped[float] = mapped_column(default=time.time)

    # The rest is what Flask-Login asks of a user.
    is_active = is_authenticated = True

    def get_id(self) -> str:
        """Names a new session. Its nonce lets it be ended alone."""
        return f"{self.id}:{self.session_key}:{secrets.token_hex(8)}"


class EndedSession(Base):
    """Only sign-outs are stored, so that being signed in costs no write."""

    __tablename__ = "ended_sessions"

    user_id: Mapped[GivenKey] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    nonce: Mapped[str] = mapped_column(primary_key=True)


class SentForm(Base):
    """See `webapp.web.resent_forms`. There is no answer while the first request is at work."""

    __tablename__ = "sent_forms"

    digest: Mapped[str] = mapped_column(primary_key=True)
    sent_at: Mapped[float] = mapped_column(index=True)
    answer: Mapped[str | None]


class Member(Base):
    """Somebody who votes in a project. An imported, anonymised or script-only member has no user."""

    __tablename__ = "members"
    __table_args__ = (
        UniqueConstraint("project_id", "folded_name"),
        UniqueConstraint("user_id", "project_id"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id", ondelete="SET NULL"))
    name: Mapped[str]
    folded_name: Mapped[str]
    role: Mapped[str] = mapped_column(default="annotator")
    # Set while they coordinate only as an administrator: the role that they had before, or OUTSIDER.
    own_role: Mapped[str | None]
    region: Mapped[str | None]
    quota: Mapped[int | None]
    removed: Mapped[bool] = mapped_column(default=False)
    joined_at: Mapped[float] = mapped_column(default=time.time)
    consented_at: Mapped[float | None]
    practised_at: Mapped[float | None]
    practice_step: Mapped[int] = mapped_column(default=0, server_default="0")

    excluded: Mapped[bool] = mapped_column(default=False)
    # True once a coordinator has decided either way; the automatic rule then leaves `excluded` alone.
    overruled: Mapped[bool] = mapped_column(default=False)
    exclusion_reason: Mapped[str | None]
    evidence: Mapped[bytes | None]

    # Kept by the click itself: claims issued, claims voted on, answers stored, and places in the queue.
    issued: Mapped[int] = mapped_column(default=0)
    done: Mapped[int] = mapped_column(default=0)
    answers: Mapped[int] = mapped_column(default=0)
    last_vote_at: Mapped[float | None]
    queue_places: Mapped[str] = mapped_column(default="{}")

    project: Mapped[Project] = relationship()
    user: Mapped[User | None] = relationship()

    def can(self, role: str) -> bool:
        return covers(self.role, role)


class ApiToken(Base):
    __tablename__ = "api_tokens"

    id: Mapped[Key]
    member_id: Mapped[int] = mapped_column(ForeignKey("members.id", ondelete="CASCADE"), index=True)
    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    created_at: Mapped[float] = mapped_column(default=time.time)


class Link(Base):
    """A secret address: its kind is join, personal, enter, reset, setup or former."""

    __tablename__ = "links"

    id: Mapped[Key]
    digest: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    project_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), index=True)
    member_id: Mapped[int | None] = mapped_column(ForeignKey("members.id", ondelete="CASCADE"), index=True)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"))
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)
    uses: Mapped[int] = mapped_column(default=0)
    revoked: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[float] = mapped_column(default=time.time)
    expires_at: Mapped[float]
