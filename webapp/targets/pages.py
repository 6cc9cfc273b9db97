"""Targets and their aliases, with a preview of what they match."""

from typing import Any

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.corpus import corpus
from webapp.runner import job_queue
from webapp.targets import previews, suggestions, targets
from webapp.web.access import allow
from webapp.web.forms import back

bp = Blueprint("targets", __name__, url_prefix="/p/<project>/targets")


@bp.route("", methods=["GET", "POST"])
@allow("coordinator")
def page() -> ResponseReturnValue:
    typed: dict[str, Any] = {"name": "", "aliases": "", "was": ""}
    preview = None
    if request.method == "POST":
        typed = {field: request.form.get(field, "") for field in typed}
        if "save" in request.form:
            targets.save(g.project, g.member, **typed, only_new=True)
            targets.request_update(g.project)
            flash(f"Saved {typed['name']}.")
            return redirect(url_for(".page"), 303)
        preview = previews.preview(g.project, **typed, only_new=True)
    elif name := request.args.get("edit"):
        target = corpus.target_named(g.project, name)
        added = request.args.getlist("add")
        typed = {"name": target.name, "aliases": "\n".join([*target.aliases, *added]), "was": target.name}
        preview = previews.preview(g.project, **typed) if added else None
    job = job_queue.latest(g.project.id, "retarget")
    return render_template(
        "targets/page.html", targets=targets.listed(g.project), typed=typed, preview=preview, job=job
    )


@bp.post("/remove")
@allow("coordinator")
def remove() -> ResponseReturnValue:
    targets.request_removal(g.project, request.form.get("name", ""))
    return redirect(url_for(".page"), 303)


@bp.post("/update")
@allow("coordinator")
def update() -> ResponseReturnValue:
    targets.request_update(g.project)
    return redirect(url_for(".page"), 303)


@bp.get("/suggestions")
@allow("coordinator")
def suggested() -> str:
    found, job = suggestions.for_page(g.project)
    return render_template("targets/suggestions.html", found=found, job=job)


@bp.post("/suggestions/dismiss")
@allow("coordinator")
def dismiss() -> ResponseReturnValue:
    term = request.form.get("term", "")
    suggestions.dismiss(g.project, g.member, request.form.get("target", ""), term)
    return back(f"{term} will not be suggested for that target again.")
