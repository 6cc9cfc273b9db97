"""For load balancers and scripts that wait for the server."""

from flask import Blueprint

from webapp.db import server_facts
from webapp.web.access import allow

bp = Blueprint("health", __name__)


@bp.get("/healthz")
@allow("public")
def check() -> dict[str, str]:
    # Any query will do: an unreachable database makes this a 503.
    server_facts.get("address")
    return {"status": "ok"}
