"""Where people reach this server, for links that leave it."""

from flask import has_request_context, request

from webapp.config import DEFAULT_PORT
from webapp.db import server_facts
from webapp.db.database import settings


def base_url() -> str:
    if settings().public_url:
        return settings().public_url
    if has_request_context():
        return request.url_root.rstrip("/")
    return server_facts.get("address") or f"http://127.0.0.1:{DEFAULT_PORT}"
