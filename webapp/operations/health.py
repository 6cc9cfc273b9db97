"""Whether this server can do its work."""

from webapp.db import server_facts


def check() -> dict[str, str]:
    """Any query will do: it fails if the database is out of reach."""
    server_facts.get("address")
    return {"status": "ok"}
