"""Download labels."""

from flask import Blueprint, Response, g, render_template, request
from flask.typing import ResponseReturnValue

from labeling.export import views
from webapp.exports import exporting
from webapp.projects import stamps
from webapp.web import downloads
from webapp.web.access import allow
from webapp.web.forms import showing_errors

bp = Blueprint("exports", __name__, url_prefix="/p/<project>/exports")


@bp.get("")
@allow("researcher")
def page() -> str:
    offered = {name: views.TITLES[name] for name in views.available(g.project.labels)}
    return render_template("exports/page.html", views=offered, has_model=bool(stamps.of(g.project, "model")))


@bp.get("/download")
@allow("researcher")
def download() -> ResponseReturnValue:
    with showing_errors():
        return exported(request.args.get("kind", "gold"))
    return page(), g.form_status


def exported(kind: str) -> Response:
    wanted = exporting.Request.from_query(kind, request.args)
    content = exporting.content(g.project, wanted, g.member)
    return downloads.attachment(content, wanted.media_type, f"{kind}.{wanted.ending}")
