"""Download labels."""

from flask import Blueprint, Response, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeling.export import views
from webapp.exports import exporting
from webapp.models.queries import predictions
from webapp.web import downloads
from webapp.web.access import allow
from webapp.web.forms import showing_errors

bp = Blueprint("exports", __name__, url_prefix="/p/<project>/exports")


@bp.get("")
@allow("researcher")
def page() -> str:
    offered = {name: views.TITLES[name] for name in views.available(g.project.labels)}
    return render_template("exports/page.html", views=offered, has_model=bool(predictions.stamp(g.project)))


@bp.get("/download")
@allow("researcher")
def download() -> ResponseReturnValue:
    with showing_errors():
        return exported(request.args.get("kind", "gold"))
    return redirect(url_for(".page"))


def exported(kind: str) -> Response:
    wanted = exporting.Request.from_query(kind, request.args)
    content = exporting.content(g.project, wanted, g.member)
    return downloads.attachment(content, wanted.media_type, f"{kind}.{wanted.ending}")
