"""Progress, agreement and annotators. Each answer takes every vote so far into account."""

from typing import Any

from flask import g

from webapp.actions import crowd_reports, overruling, settling
from webapp.api.routing import PAGING, endpoint, json_body, page_shape, paged
from webapp.store import exclusions

_FIGURE = float | None
_RULING = tuple(overruling.RULINGS)
_MEMBER = "/projects/<project>/annotators/<int:member_id>"
_HEADLINE = {
    **dict.fromkeys(("alpha", "alpha_low", "alpha_high", "raw_agreement", "self_agreement"), _FIGURE),
    "repeats": int,
    "grade": ("unknown", "weak", "moderate", "tentative", "reliable"),
    "meaning": str,
}
STATUS = {
    **dict.fromkeys(("items", "settled", "contested", "started", "against_majority"), int),
    **dict.fromkeys(("votes", "votes_left", "annotators", "excluded", "suspect"), int),
    **dict.fromkeys(("sources", "gold", "majority", "review"), dict),
    **dict.fromkeys(("confidence", "votes_per_item", "as_of"), _FIGURE),
    "agreement": _HEADLINE,
    "forecast": {
        "goal": ("items", "quotas"),
        "votes": int,
        "basis": str | None,
        "active": int,
        **dict.fromkeys(("votes_per_hour", "seconds", "work_seconds"), _FIGURE),
    },
}
ANNOTATOR = {
    "name": str,
    **dict.fromkeys(("id", "votes", "skips", "shared", "repeats", "checks", "longest_run"), int),
    **dict.fromkeys(("agreement", "kappa", "self_agreement", "self_kappa", "check_accuracy"), _FIGURE),
    **dict.fromkeys(("median_ms", "favourite_share"), _FIGURE),
    "excluded": bool,
    "suspect": bool,
    "ruling": _RULING,
    "reason": str | None,
    "evidence": str | None,
}
AGREEMENT = {
    **_HEADLINE,
    **dict.fromkeys(("ordinal_alpha", "ordinal_alpha_low", "ordinal_alpha_high", "fleiss_kappa"), _FIGURE),
    **dict.fromkeys(("alpha_all_votes", "alpha_with_excluded", "self_kappa"), _FIGURE),
    "items": int,
    "undefined": dict,
    "labels": [{"name": str, "title": str, "votes": int, "raw": _FIGURE, "alpha": _FIGURE}],
    "coincidences": [[float]],
    "pairs": [{"first": str, "second": str, "items": int, "raw": float, "kappa": _FIGURE}],
    "annotators": [ANNOTATOR],
}
PREVIEW = {
    "ruling": _RULING,
    **dict.fromkeys(("gold_before", "gold_after", "unsettled", "settled", "relabelled"), int),
}


@endpoint("GET", "/projects/<project>/status", "researcher", returns=STATUS)
def project_status() -> dict[str, Any]:
    """How far labelling is, when it will finish, how well annotators agree and what awaits review."""
    settling.settle(g.project)
    return crowd_reports.status(g.project)


@endpoint("GET", "/projects/<project>/agreement", "researcher", returns=AGREEMENT)
def project_agreement() -> dict[str, Any]:
    """Agreement figures and every annotator, as `tagvote agreement --json` prints them."""
    settling.settle(g.project)
    return crowd_reports.agreement(g.project) | {"annotators": crowd_reports.annotators(g.project)}


@endpoint("GET", "/projects/<project>/annotators", "researcher", returns=page_shape(ANNOTATOR), query=PAGING)
def project_annotators() -> dict[str, Any]:
    """Those who have voted, with the evidence on their quality."""
    settling.settle(g.project)
    return paged(lambda limit, offset: crowd_reports.annotators(g.project)[offset : offset + limit])


@endpoint("GET", f"{_MEMBER}/preview", "coordinator", returns=PREVIEW)
def preview_ruling(member_id: int) -> dict[str, Any]:
    """How the gold would change if this annotator were discarded or, if discarded now, kept."""
    member = exclusions.member(g.project, member_id)
    settling.settle(g.project)
    return overruling.preview(g.project, member)


@endpoint(
    "PUT",
    f"{_MEMBER}/ruling",
    "coordinator",
    returns={"ruling": _RULING, "excluded": bool},
    body={"ruling": _RULING},
)
def rule_on_annotator(member_id: int) -> dict[str, Any]:
    """Discard an annotator, keep them, or leave it to the automatic rule."""
    member, ruling = exclusions.member(g.project, member_id), json_body().get("ruling")
    overruling.rule(g.project, g.member, member, ruling)
    settling.settle(g.project)
    return {"ruling": ruling, "excluded": member.excluded}
