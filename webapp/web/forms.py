"""Forms that keep what was typed.

A view does its work and returns `back()`. If it raises an `InputError`, the page that the form stood on is
shown again with the message, and the macros in macros.html fill that form in as it was sent.
"""

import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from flask import Flask, Response, current_app, flash, g, redirect, request, session
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from labeling.errors import InputError, without_flags
from webapp.errors import Refusal

# Kept values travel in the cookie, which holds 4 KB.
_LONGEST_KEPT = 200


def install(app: Flask) -> None:
    app.jinja_env.filters["without_flags"] = without_flags
    app.jinja_env.globals.update(
        open_form=_open, close_form=_close, as_typed=_as_typed, is_ticked=_is_ticked, own_page=own_page
    )


def back(message: str = "", keep: Sequence[str] = ()) -> ResponseReturnValue:
    """Return to the form's page, with its filters and page number. The fields in `keep` stay filled in."""
    if message:
        flash(message)
    if keep:
        values = {name: [text[:_LONGEST_KEPT] for text in request.form.getlist(name)] for name in keep}
        session["kept"] = (_sent_form(), values)
    return redirect(request.script_root + own_page())


def shown_again(message: str, status: int) -> Response | None:
    """The page of the form that was refused, or None if that page cannot be shown either."""
    path, _, query = own_page().partition("?")
    as_get = {"REQUEST_METHOD": "GET", "PATH_INFO": unquote(path, "latin1"), "QUERY_STRING": query}
    g.refused_form = (_sent_form(), defaultdict(list, request.form.lists()))
    with current_app.request_context({**request.environ, **as_get, "CONTENT_LENGTH": "0"}):
        flash(message, "error")
        with suppress(InputError, HTTPException):
            page = current_app.make_response(
                current_app.preprocess_request() or current_app.dispatch_request()
            )
            if page.status_code == 200 and page.mimetype == "text/html":
                page.status_code = status
                return page
    return None


def own_page() -> str:
    """The path and query of the page that is being shown, or that the posted form stood on."""
    posted = request.form.get("form_page", "") if request.method == "POST" and g.get("admitted") else ""
    own = f"{quote(request.path)}?{request.query_string.decode('latin1')}".rstrip("?")
    return posted if is_local(posted) and posted.isascii() else own


def is_local(address: str) -> bool:
    # Browsers read "//host" and "/\host" as another site, and drop tabs and line breaks first.
    return bool(re.fullmatch(r"/(?![/\\])[^\x00-\x1f\x7f]*", address))


def _sent_form() -> tuple[str, str]:
    """A page's forms are told apart by where they post to, and then by their order."""
    return request.script_root + request.path, request.form.get("form_id", "1").partition(".")[0]


def _open(action: str) -> dict[str, str]:
    """Starts a form in a template, and returns its hidden fields."""
    path, counts = unquote(urlsplit(action).path), g.setdefault("forms_by_path", Counter())
    counts[path] += 1
    if "filled_form" not in g:
        g.filled_form = g.get("refused_form") or session.pop("kept", (None, {}))
        if request.method == "POST" and g.get("admitted"):  # a preview
            g.filled_form = (_sent_form(), defaultdict(list, request.form.lists()))
    form, values = g.filled_form
    g.typed = values if form == (path, str(counts[path])) else {}
    return {"form_id": f"{counts[path]}.{secrets.token_hex(16)}", "form_page": own_page()}


def _close() -> str:
    g.typed = {}
    return ""


def _as_typed(name: str, default: Any = None) -> Any:
    """Fields that share a name get its values in turn."""
    values = g.get("typed", {}).get(name)
    return values.pop(0) if values else default


def _is_ticked(name: str, value: Any, default: Any = False) -> bool:
    try:
        return str(value) in g.get("typed", {})[name]
    except KeyError:
        return bool(default)


@contextmanager
def showing_errors() -> Iterator[None]:
    """For a part of a GET page: its refusal becomes a message above the page, and sets `g.form_status`."""
    try:
        yield
    except InputError as error:
        flash(str(error), "error")
        g.form_status = error.status if isinstance(error, Refusal) else 400


def page_number() -> int:
    return min(max(request.args.get("page", 1, type=int), 1), 10**6)


def fetched_page(fetch: Callable[[int, int], Sequence[Any]], size: int) -> dict[str, Any]:
    """The requested page of `fetch(limit, offset)`, as a template and its pager take it."""
    found = fetch(size + 1, (page_number() - 1) * size)
    return {"rows": found[:size], "page": page_number(), "more": len(found) > size}


def page_of(rows: Sequence[Any], size: int) -> dict[str, Any]:
    """As `fetched_page`, for rows that are all at hand."""
    start = (page_number() - 1) * size
    return {"rows": rows[start : start + size], "page": page_number(), "pages": -(-len(rows) // size)}


def posted_number(name: str) -> int:
    """-1, which is no row's id, for anything but a number that a database can hold."""
    number = request.form.get(name, -1, type=int)
    return number if 0 <= number < 2**62 else -1
