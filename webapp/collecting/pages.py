"""The page of collectors."""

from typing import Any

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeling.collecting.settings import FOLDER_OPTIONS, KINDS
from webapp.collecting import allowed, collectors, overview
from webapp.corpus import corpus
from webapp.web.access import allow, is_administrator
from webapp.web.forms import back, posted_number

bp = Blueprint("collecting", __name__, url_prefix="/p/<project>/collecting")


@bp.get("")
@allow("coordinator")
def page() -> str:
    return render_template(
        "collecting/page.html",
        collectors=overview.described(g.project),
        filter_in_words=overview.filter_in_words,
        kinds=[kind for kind in KINDS if is_administrator() or allowed.offered()[kind]],
    )


@bp.route("/<any(bluesky, mastodon, folder):source>", methods=["GET", "POST"])
@allow("coordinator")
def edit(source: str) -> ResponseReturnValue:
    if request.method == "POST":
        collector = collectors.save(g.project, g.member, is_administrator(), source, **_typed())
        flash(f"Saved {collectors.title_of(collector)}.")
        return redirect(url_for(".page"), 303)
    number = request.args.get("number", type=int)
    own = [each for each in overview.described(g.project) if each["kind"] == source]
    return render_template(
        "collecting/edit.html",
        kind=source,
        old=next((each for each in own if each["id"] == number or source == "bluesky"), None),
        offered=allowed.offered()[source],
        is_administrator=is_administrator(),
        targets=corpus.targets(g.project),
        reading=FOLDER_OPTIONS,
    )


def _typed() -> dict[str, Any]:
    form = request.form
    return {
        **{name: form[name].strip() for name in ("server", "path", "keywords") if name in form},
        **{name: form.get(name, "").split() for name in ("hashtags", "languages")},
        **{name: name in form for name in ("aliases", "everything")},
        "options": collectors.parse_options(form.get("options", "").splitlines()),
    }


@bp.post("/pause")
@allow("coordinator")
def pause() -> ResponseReturnValue:
    collectors.pause(g.project, g.member, collectors.numbered(g.project, posted_number("number")))
    return back()


@bp.post("/resume")
@allow("coordinator")
def resume() -> ResponseReturnValue:
    collector = collectors.numbered(g.project, posted_number("number"))
    collectors.resume(g.project, g.member, is_administrator(), collector)
    return back()


@bp.post("/remove")
@allow("coordinator")
def remove() -> ResponseReturnValue:
    collectors.remove(g.project, g.member, collectors.numbered(g.project, posted_number("number")))
    flash("Removed the collector. Its posts stay.")
    return redirect(url_for(".page"), 303)
