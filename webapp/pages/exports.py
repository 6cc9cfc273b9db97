"""Download labels."""

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeling.export import views
from webapp import downloads
from webapp.access import allow
from webapp.pages.forms import showing_errors
from webapp.store import predictions

bp = Blueprint("exports", __name__, url_prefix="/p/<project>/exports")


@bp.get("")
@allow("researcher")
def page() -> str:
    offered = {name: views.TITLES[name] for name in views.available(g.project.labels)}
    return render_template("corpus/exports.html", views=offered, has_model=bool(predictions.stamp(g.project)))


@bp.get("/download")
@allow("researcher")
def download() -> ResponseReturnValue:
    with showing_errors():
        return downloads.exported(request.args.get("kind", "gold"))
    return redirect(url_for(".page"))
