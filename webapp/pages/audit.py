"""The audit log."""

from flask import Blueprint, g, render_template, request

from webapp.access import allow
from webapp.pages.forms import page_number
from webapp.store import history

bp = Blueprint("audit", __name__, url_prefix="/p/<project>/audit")

PER_PAGE = 50


@bp.get("")
@allow("coordinator")
def page() -> str:
    number = page_number()
    entries = history.audit_entries(
        g.project, request.args.get("kind", ""), (number - 1) * PER_PAGE, PER_PAGE + 1
    )
    return render_template(
        "audit/page.html",
        entries=entries[:PER_PAGE],
        kinds=[(kind, kind.capitalize()) for kind in history.audit_kinds(g.project)],
        page=number,
        more=len(entries) > PER_PAGE,
    )
