"""For load balancers and scripts that wait for the server."""

from flask import Blueprint

from webapp.operations import health
from webapp.web.access import allow

bp = Blueprint("health", __name__)


@bp.get("/healthz")
@allow("public")
def check() -> dict[str, str]:
    return health.check()
