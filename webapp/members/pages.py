"""Members, invitations and the participation sheet."""

from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from flask import Blueprint, Response, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeling import export
from labeling.errors import InputError
from labeling.export.batches import Columns
from webapp.accounts import accounts, secret_links, tokens
from webapp.address import base_url
from webapp.db.tables.people import Member
from webapp.members import invitations, members, participation, queries, regions, roster
from webapp.web.access import allow, while_archived
from webapp.web.downloads import attachment
from webapp.web.forms import back, form_page, page_number, posted_number, showing_errors

bp = Blueprint("members", __name__, url_prefix="/p/<project>/members")

PER_PAGE = 50


@bp.get("")
@allow("coordinator")
def page() -> str:
    number, text, show = page_number(), request.args.get("q", ""), request.args.get("show", "")
    found, total = queries.search(g.project, text, show, (number - 1) * PER_PAGE, PER_PAGE)
    return render_template(
        "members/page.html",
        members=found,
        total=total,
        page=number,
        pages=-(-total // PER_PAGE),
        invited=queries.not_joined(g.project),
        shortage=participation.shortage(g.project),
    )


def _invite_page() -> ResponseReturnValue:
    return form_page(
        "members/invite.html",
        links=[(link, invitations.url_of(link)) for link in secret_links.join_links(g.project)],
        waiting=len(queries.not_joined(g.project)),
        only_here=urlsplit(base_url()).hostname in ("localhost", "127.0.0.1", "::1"),
    )


@bp.route("/invite", methods=["GET", "POST"])
@allow("coordinator")
def invite() -> ResponseReturnValue:
    if request.method == "POST":
        invitations.create_join_link(
            g.project, g.member, posted_number("days"), request.form.get("region", "")
        )
        return back(keep=["days", "region"])
    return _invite_page()


@bp.get("/invite/<int:link_id>")
@allow("coordinator")
def poster(link_id: int) -> str:
    import segno

    url = invitations.url_of(invitations.join_link(g.project, link_id))
    code = segno.make_qr(url, error="m").svg_data_uri(light="#fff", scale=10)
    return render_template("members/poster.html", url=url, code=code)


@bp.post("/invite/<int:link_id>/revoke")
@allow("coordinator")
@while_archived
def revoke(link_id: int) -> ResponseReturnValue:
    invitations.revoke(g.project, g.member, link_id)
    flash("The link no longer works. Those who joined with it stay.")
    return redirect(url_for(".invite"))


@bp.post("/roster")
@allow("coordinator", max_bytes=5 << 20)
def enrol() -> ResponseReturnValue:
    with showing_errors():
        entries = roster.typed_entries(request.form.get("names", ""))
        if upload := request.files.get("file"):
            with TemporaryDirectory() as folder:
                upload.save(path := Path(folder, "roster"))
                entries += roster.read_entries(path, upload.filename or "The roster")
        added, known = roster.enrol(g.project, g.member, entries)
        flash(f"{added:,} added to the roster" + (f"; {known:,} listed already." if known else "."))
        return redirect(url_for(".invite"))
    return _invite_page()


def _download(name: str, format: str, columns: Columns) -> Response:
    return attachment(export.stream([columns], format), export.MEDIA_TYPES[format], f"{name}.{format}")


@bp.get("/links.<any(csv, xlsx):format>")
@allow("coordinator")
def personal_links(format: str) -> Response:
    return _download("links", format, roster.personal_links(g.project, g.member))


@bp.get("/participation.<any(csv, xlsx):format>")
@allow("coordinator")
def participation_sheet(format: str) -> Response:
    return _download("participation", format, participation.sheet(g.project, g.member))


def _member_page(member: Member, link: str | None = None) -> ResponseReturnValue:
    for _, personal in secret_links.personal_links(g.project, member):
        link = invitations.url_of(personal)
    count = len(tokens.of([member]))
    return form_page(
        "members/member.html", member=member, link=link, tokens=count, regions=regions.commonest(g.project)
    )


def _back_to(member_id: int) -> ResponseReturnValue:
    return redirect(url_for(".member", member_id=member_id))


@bp.route("/<int:member_id>", methods=["GET", "POST"])
@allow("coordinator")
def member(member_id: int) -> ResponseReturnValue:
    found, form = members.find(g.project, member_id), request.form
    if request.method == "POST":
        with showing_errors():
            members.update(found, g.member, form["role"], form["region"], form["quota"])
            flash("Saved.")
            return _back_to(member_id)
    return _member_page(found)


@bp.post("/<int:member_id>/access")
@allow("coordinator")
def access(member_id: int) -> ResponseReturnValue:
    found, link = members.find(g.project, member_id), None
    with showing_errors():
        if found.removed:
            raise InputError("Let them back in first.")
        if found.user is None:
            invitations.renew_personal_link(found, g.member)
            return _back_to(member_id)
        link = base_url() + accounts.reset_path(found.user, g.member, found)
    return _member_page(found, link)


@bp.post("/<int:member_id>/<any(remove, anonymise, revoke_tokens):step>")
@allow("coordinator")
@while_archived
def change(member_id: int, step: str) -> ResponseReturnValue:
    action, done = {
        "remove": (members.remove, "Removed. Their votes still count."),
        "anonymise": (members.anonymise, "Anonymised. Their votes still count."),
        "revoke_tokens": (tokens.revoke_tokens, "Their API tokens no longer work."),
    }[step]
    found = members.find(g.project, member_id)
    with showing_errors():
        action(found, g.member)
        flash(done)
    return _back_to(member_id)


@bp.post("/<int:member_id>/restore")
@allow("coordinator")
def restore(member_id: int) -> ResponseReturnValue:
    members.restore(members.find(g.project, member_id), g.member)
    flash("They are a member again.")
    return _back_to(member_id)
