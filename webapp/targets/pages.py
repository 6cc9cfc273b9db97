"""Targets and their aliases, with a preview of what they match."""

from flask import Blueprint, flash, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from webapp.corpus import corpus
from webapp.runner import execution, job_queue
from webapp.targets import targets
from webapp.web.access import allow
from webapp.web.forms import form_page, showing_errors

bp = Blueprint("targets", __name__, url_prefix="/p/<project>/targets")


@bp.route("", methods=["GET", "POST"])
@allow("coordinator")
def page() -> ResponseReturnValue:
    typed, preview = {"name": "", "aliases": "", "was": ""}, None
    if request.method == "POST":
        typed = {field: request.form.get(field, "") for field in typed}
        with showing_errors():
            if "save" in request.form:
                targets.save(g.project, g.member, **typed)
                targets.request_update(g.project)
                flash(f"Saved {typed['name']}.")
                return redirect(url_for(".page"), 303)
            preview = targets.preview(g.project, **typed)
    elif name := request.args.get("edit"):
        target = corpus.target_named(g.project, name)
        typed = {"name": target.name, "aliases": "\n".join(target.aliases), "was": target.name}
    return form_page(
        "targets/page.html",
        targets=targets.listed(g.project),
        typed=typed,
        preview=preview,
        job=job_queue.latest(g.project.id, "retarget"),
    )


@bp.post("/remove")
@allow("coordinator")
def remove() -> ResponseReturnValue:
    with showing_errors():
        target = targets.check_removable(g.project, request.form.get("name", ""))
        execution.request("retarget", g.project, remove=target.name)
    return redirect(url_for(".page"), 303)


@bp.post("/update")
@allow("coordinator")
def update() -> ResponseReturnValue:
    targets.request_update(g.project)
    return redirect(url_for(".page"), 303)
