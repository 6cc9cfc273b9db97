"""A form that is sent twice takes effect once.

Each form on a page carries a random id. The first request with it claims a row, and stores there the redirect
that it answered with. A second one (a double tap, or a retry after a lost answer) waits for that redirect and
gets it too, with the same changes to its session. Refusals and previews change nothing, so they run again.
"""

import time
from contextlib import suppress

from flask import Response, g, request, session
from flask.sessions import session_json_serializer
from sqlalchemy import delete, select, update
from sqlalchemy.exc import OperationalError

from webapp.accounts.identities import digest
from webapp.db.database import db, upsert, writing
from webapp.db.tables.people import SentForm
from webapp.errors import Conflict

KEPT_SECONDS = 24 * 3600
LONGEST_WAIT_SECONDS = 60


def earlier_answer() -> Response | None:
    """What this very form got when it was sent before, if it was."""
    if "form_id" not in request.form:
        return None
    query = select(SentForm.answer, SentForm.sent_at).filter_by(digest=_digest())
    while sent := db.session.execute(query).first():
        if sent.answer:
            answer = session_json_serializer.loads(sent.answer)
            # The same browser may have dropped the first answer, or the page that it led to.
            if answer["sender"] == _sender():
                kept = {} if answer["new_session"] else {"csrf_token": session["csrf_token"]}
                session.clear()
                session.update(answer["session"] | kept)
            return Response(status=answer["status"], headers={"Location": answer["location"]})
        if sent.sent_at < time.time() - LONGEST_WAIT_SECONDS:
            raise Conflict("This form was sent already. Go back and reload, to see whether it took effect.")
        time.sleep(0.05)
    return None


def claim() -> Response | None:
    """None if this request is the first with its form, and so is to do the work."""
    while "form_id" in request.form:
        with writing(keep_loaded=True):
            db.session.execute(delete(SentForm).where(SentForm.sent_at < time.time() - KEPT_SECONDS))
            row = upsert(SentForm).values(digest=_digest(), sent_at=time.time()).on_conflict_do_nothing()
            g.claimed_form = db.session.scalar(row.returning(SentForm.digest))
        if g.claimed_form:
            g.sender = _sender()
            return None
        if answer := earlier_answer():
            return answer
    return None


def store_answer(response: Response) -> Response:
    if not g.get("claimed_form"):
        return response
    own = SentForm.digest == g.claimed_form
    answer = {
        "status": response.status_code,
        "location": response.location,
        "sender": g.sender,
        "new_session": _sender() != g.sender,
        # A new API token is derived from the CSRF token, which must therefore not be stored.
        "session": {name: value for name, value in session.items() if name != "csrf_token"},
    }
    stored = update(SentForm).where(own).values(answer=session_json_serializer.dumps(answer))
    # A database that is in trouble now must not take the answer away as well.
    with suppress(OperationalError), writing():
        db.session.execute(stored if response.location else delete(SentForm).where(own))
    return response


def _digest() -> str:
    """A form that is sent again with other content is a new request."""
    files = [(name, file.filename) for name, file in request.files.items(multi=True)]
    return digest(repr((request.path, list(request.form.lists()), files)))


def _sender() -> str:
    """Each session has a CSRF token of its own."""
    return digest(session.get("csrf_token", ""))
