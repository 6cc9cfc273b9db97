"""Settings of one installation, read from the environment."""

import os
from dataclasses import dataclass
from pathlib import Path

from labeling.errors import InputError

DEFAULT_PORT = 8000


@dataclass(frozen=True)
class Settings:
    data: Path
    database_url: str = ""
    public_url: str = ""
    proxies: int = 0

    @classmethod
    def from_environment(cls) -> "Settings":
        proxies = os.environ.get("TAGVOTE_PROXIES") or "0"
        if not proxies.isdecimal():
            raise InputError("TAGVOTE_PROXIES is the number of reverse proxies in front of Tagvote.")
        return cls(
            data=Path(os.environ.get("TAGVOTE_DATA") or "tagvote-data").expanduser().resolve(),
            database_url=os.environ.get("TAGVOTE_DATABASE_URL", ""),
            public_url=os.environ.get("TAGVOTE_URL", "").rstrip("/"),
            proxies=int(proxies),
        )

    def as_environment(self) -> dict[str, str]:
        """What a child process needs to work on the same installation."""
        return {
            "TAGVOTE_DATA": str(self.data),
            "TAGVOTE_DATABASE_URL": self.database_url,
            "TAGVOTE_URL": self.public_url,
            "TAGVOTE_PROXIES": str(self.proxies),
        }

    @property
    def sqlite_file(self) -> Path:
        return self.data / "tagvote.db"

    def ledgers(self, project_id: int) -> Path:
        """What was read from a project's attached folder. It can be made again, so no backup has it."""
        return self.data / "attached" / str(project_id)
