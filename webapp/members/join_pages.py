"""From a link or QR code to the first tweet, in one form."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from webapp.accounts import accounts, identities
from webapp.accounts.pages import start_session
from webapp.members import invitations, regions
from webapp.web.access import allow, client_address, me
from webapp.web.forms import form_page, showing_errors

bp = Blueprint("join", __name__)


@bp.route("/join/<secret>", methods=["GET", "POST"])
@allow("public")
def page(secret: str) -> ResponseReturnValue:
    try:
        link = accounts.live_link(secret, "join", "personal")
    except accounts.DeadLink:
        # People come back by the link that they were given.
        if project := invitations.joined_through(secret):
            return redirect(url_for("label.page", project=project.name))
        raise
    project, place = invitations.destination(link)
    signed_in = current_user.is_authenticated
    if request.method == "POST":
        with showing_errors():
            form = request.form
            who = me() if signed_in else (form.get("name", ""), form.get("password", ""))
            user = invitations.join(link, who, "consent" in form, form.get("region", ""), client_address())
            if not signed_in:
                start_session(user)
            return redirect(url_for("label.page", project=project.name))
    asks_region = not link.details.get("region") and not (place and place.region)
    return form_page(
        "members/join.html",
        project=project,
        place=place,
        is_member=signed_in and not place and identities.member_for_user(me(), project.name),
        regions=regions.commonest(project) if asks_region else [],
    )
