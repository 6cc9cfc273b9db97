"""How well annotators agree, and on which labels they do not."""

from flask import Blueprint, g, render_template

from webapp.quality import crowd_reports, settling
from webapp.web.access import allow

bp = Blueprint("agreement", __name__, url_prefix="/p/<project>/agreement")


@bp.get("")
@allow("researcher")
def page() -> str:
    if not settling.settle_soon(g.project):
        return render_template("quality/waiting.html", title="Agreement")
    figures = crowd_reports.agreement(g.project)
    matrix = figures["coincidences"]
    mixups = [
        (count, row, column) for row, counts in enumerate(matrix) for column, count in enumerate(counts[:row])
    ]
    count, *pair = max(mixups)
    return render_template(
        "quality/agreement.html",
        figures=figures,
        worst_pair=pair if count else None,
        worst_share=count and count / sum(mixup[0] for mixup in mixups),
    )
