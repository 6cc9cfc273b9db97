"""What pages with forms and lists have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import flash, g, render_template, request
from flask.typing import ResponseReturnValue

from labeling.errors import InputError
from webapp.errors import Refusal, TooMany

_WAIT = "Too many attempts. Wait a few minutes, and try again."


@contextmanager
def showing_errors() -> Iterator[None]:
    """Put a refusal above the page that follows, so that the form and what was typed are not lost."""
    try:
        yield
    except InputError as error:
        # The limiter's own sentence holds a number, so no catalogue could list it.
        flash(_WAIT if isinstance(error, TooMany) else str(error), "error")
        g.form_status = error.status if isinstance(error, Refusal) else 400


def form_page(template: str, **context: object) -> ResponseReturnValue:
    return render_template(template, **context), g.get("form_status", 200)


def page_number() -> int:
    return min(max(request.args.get("page", 1, type=int), 1), 10**6)


def posted_number(name: str) -> int:
    """-1, which is no row's id, for anything but a number that a database can hold."""
    number = request.form.get(name, -1, type=int)
    return number if 0 <= number < 2**62 else -1


def address() -> str:
    return request.remote_addr or ""
