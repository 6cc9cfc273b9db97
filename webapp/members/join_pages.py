"""From a link or QR code to the first tweet, in one form.

Whoever is signed in may be the last person at a shared computer. So a link uses their account only once
they have said that it is theirs, which puts `as=me` in the address.
"""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.accounts import identities
from webapp.corpus import regions
from webapp.members import invitations
from webapp.web.access import allow, client_address
from webapp.web.sessions import end_session, signed_in, start_session

bp = Blueprint("join", __name__)


@bp.route("/join/<secret>", methods=["GET", "POST"])
@allow("public")
def page(secret: str) -> ResponseReturnValue:
    present = signed_in()
    # People come back by the personal link that they joined with.
    if owner := invitations.joined_through(secret):
        if present and present.id != owner.user_id:
            end_session()
        return redirect(url_for("label.page", project=owner.project.name))
    link, project, invited = invitations.destination(secret)
    known = present if request.args.get("as") == "me" else None
    if request.method == "POST":
        form = request.form
        who = known or (form.get("name", ""), form.get("password", ""))
        user = invitations.join(secret, who, "consent" in form, form.get("region", ""), client_address())
        start_session(user)
        return redirect(url_for("label.page", project=project.name))
    asks_region = not link.details.get("region") and not (invited and invited.region)
    return render_template(
        "members/join.html",
        project=project,
        invited=invited,
        known=known,
        is_member=present and identities.membership_for_user(present, project.name),
        regions=regions.commonest(project) if asks_region else [],
    )
