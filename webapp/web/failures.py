"""Turns errors into a page or, on the API, into its one error shape."""

import logging

from flask import Flask, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from sqlalchemy.exc import OperationalError
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound, RequestEntityTooLarge

from labeling.errors import InputError
from webapp.db.database import db, describe_failure
from webapp.errors import Refusal, SignedOut, TooMany
from webapp.web import forms, languages

log = logging.getLogger(__name__)


def install(app: Flask) -> None:
    app.register_error_handler(InputError, _refused)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(OperationalError, _database_trouble)


def _on_api() -> bool:
    return request.path.startswith("/api/") or request.path == "/healthz"


def _answer(status: int, code: str, message: str) -> ResponseReturnValue:
    if _on_api():
        return {"error": {"code": code, "message": message}}, status
    g.language = languages.of_message(message)
    return render_template("error.html", status=status, message=message), status


def _refused(error: InputError) -> ResponseReturnValue:
    kind, message = error if isinstance(error, Refusal) else Refusal, str(error)
    if _on_api():
        return _answer(kind.status, kind.code, message)
    if isinstance(error, SignedOut):
        wanted = request.script_root + request.full_path.rstrip("?") if request.method == "GET" else None
        return redirect(url_for("account.sign_in", next=wanted))
    if isinstance(error, TooMany):  # Its own sentence holds a number, so no catalogue could list it.
        message = "Too many attempts. Wait a few minutes, and try again."
    page = forms.shown_again(message, kind.status) if g.get("admitted") else None
    return page or _answer(kind.status, kind.code, message)


def _http_error(error: HTTPException) -> ResponseReturnValue:
    code = error.name.lower().replace(" ", "_")
    message = error.description or error.name
    if isinstance(error, CSRFError):
        code, message = "csrf", "This page is out of date. Reload it and try again."
    elif isinstance(error, NotFound) or (isinstance(error, MethodNotAllowed) and not _on_api()):
        message = "No page has this address. Check it for a typing mistake."
    elif isinstance(error, RequestEntityTooLarge):
        message = f"That is too large. The limit here is {(request.max_content_length or 0) >> 20:,} MB."
    return _answer(error.code or 500, code, message)


def _database_trouble(error: OperationalError) -> ResponseReturnValue:
    log.error("The database refused: %s", error.orig)
    db.session.rollback()
    message = describe_failure(error)
    # No template: the page around it would ask the database who is signed in.
    return (
        _answer(503, "unavailable", message) if _on_api() else (message, 503, {"Content-Type": "text/plain"})
    )
