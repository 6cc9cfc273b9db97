"""Charts of the estimates, and the report, as the estimates page links to them."""

from flask import Blueprint, Response, g, request

from webapp.errors import NotFound
from webapp.estimates import stored_estimates
from webapp.estimates.views import View
from webapp.reports import charts, report
from webapp.web import security
from webapp.web.access import allow
from webapp.web.downloads import attachment

bp = Blueprint("reports", __name__, url_prefix="/p/<project>/estimates")
CHART_RULE = f"<any({', '.join(charts.NAMES)}):name>.<any(svg, png):ending>"


@bp.get(f"/{CHART_RULE}")
@allow("researcher")
def chart(name: str, ending: str) -> Response:
    from webapp.web.charts import MEDIA_TYPES, with_dark_theme

    if not (results := stored_estimates.latest(g.project)):
        raise NotFound("There are no estimates to draw yet.")
    view = View.of(g.project, results, request.args)
    drawn = charts.draw(view, name, ending, request.args)
    if "download" in request.args:
        return attachment([drawn], MEDIA_TYPES[ending], f"{view.metric.name}-{name}.{ending}")
    return Response(with_dark_theme(drawn) if ending == "svg" else drawn, mimetype=MEDIA_TYPES[ending])


@bp.get("/report.html")
@allow("researcher")
def download() -> Response:
    html = report.write(g.project, request.args).encode()
    return security.self_contained(attachment([html], "text/html", "report.html"))
