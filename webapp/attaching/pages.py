"""The attached folder: naming it, where it stands, and detaching it."""

from typing import Any

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue

from labeling.corpus.options import Options
from labeling.errors import InputError
from webapp.attaching import attachments, describing
from webapp.corpus import working_part
from webapp.runner import job_queue
from webapp.web.access import allow, is_administrator
from webapp.web.forms import back

bp = Blueprint("attaching", __name__, url_prefix="/p/<project>/folder")
bp.add_app_template_global(working_part.note, "working_part_note")

_TYPED = ("text", "id", "time", "region", "target", "author", "context", "time_zone", "dates", "language")
_TICKED = ("drop_replies", "targets_only")


@bp.get("")
@allow("coordinator")
def page() -> ResponseReturnValue:
    running, found = job_queue.active(g.project.id, attachments.KIND), working_part.attachment(g.project)
    return render_template(
        "attaching/page.html",
        attached=found and describing.describe(g.project, is_administrator()),
        job=running[0].id if running else None,
        may_name=is_administrator(),
        sizes=attachments.SIZES,
        usual_size=attachments.DEFAULT_SIZE,
    )


@bp.post("/attach")
@allow("coordinator")
def attach() -> ResponseReturnValue:
    form, before = request.form, working_part.attachment(g.project)
    typed: dict[str, Any] = {name: form.get(name, "").strip() or None for name in _TYPED}
    typed |= {name: name in form for name in _TICKED}
    typed["keywords"] = [word.strip() for word in form.get("keywords", "").split(",") if word.strip()]
    # What the form cannot show stays as a command has set it: other options, and a column that is not used.
    kept = before.options if before else {}
    typed = kept | {name: value for name, value in typed.items() if value is not None or kept.get(name) != ""}
    if (size := form.get("size", type=int)) is None and form.get("size"):
        raise InputError("The size of the working part is a whole number.")
    given = form.get("folder", ""), form.get("scheduler"), Options.from_json(typed), size
    attachments.attach(g.project, g.member, is_administrator(), *given)
    attachments.request_refresh(g.project)
    return back()


@bp.post("/refresh")
@allow("coordinator")
def refresh() -> ResponseReturnValue:
    attachments.request_refresh(g.project, "rescore" in request.form)
    return back()


@bp.post("/detach")
@allow("coordinator")
def detach() -> ResponseReturnValue:
    attachments.detach(g.project, g.member)
    return back("Detached. Estimates now describe only the posts in the project.")
