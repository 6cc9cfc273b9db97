"""The audit log."""

import re
from functools import partial

from flask import Blueprint, g, render_template, request, url_for
from markupsafe import Markup

from webapp.projects import audit
from webapp.web.access import allow
from webapp.web.forms import fetched_page

bp = Blueprint("audit", __name__, url_prefix="/p/<project>/audit")

PER_PAGE = 50


def _linked(text: str) -> Markup:
    """An item's id says nothing to a reader, so it leads to the item."""
    parts = re.split(r"(?<=\b[Ii]tem )(\d{10,18})\b", text)
    link = Markup('<a href="{}">{}</a>')
    parts[1::2] = [link.format(url_for("review.page", item=item), item) for item in parts[1::2]]
    return Markup().join(parts)


@bp.get("")
@allow("coordinator")
def page() -> str:
    entries = fetched_page(partial(audit.entries, g.project, request.args.get("kind", "")), PER_PAGE)
    kinds = [(kind, kind.capitalize()) for kind in audit.kinds(g.project)]
    return render_template("projects/audit.html", **entries, kinds=kinds, linked=_linked)
