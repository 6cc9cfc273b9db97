"""What holds for every request: proxies, cookies, size limits and response headers."""

from datetime import timedelta

from flask import Flask, Response, request
from flask.sessions import SecureCookieSessionInterface
from werkzeug.middleware.proxy_fix import ProxyFix

from webapp.errors import Refusal

# Routes that take files raise this for themselves, with `allow(..., max_bytes=...)`.
MAX_REQUEST_BYTES = 2 << 20

_PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# Charts and the report carry their own styles, and never a script.
_DOCUMENT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


class _Cookies(SecureCookieSessionInterface):
    """The cookie follows the address that the visitor used, so HTTPS and a sub-path need no setting."""

    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"


def install(app: Flask) -> None:
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        MAX_FORM_MEMORY_SIZE=MAX_REQUEST_BYTES,
        SESSION_COOKIE_NAME="tagvote",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=timedelta(days=30),
    )
    app.session_interface = _Cookies()
    if hops := app.config["SETTINGS"].proxies:
        forwarded = ProxyFix(app.wsgi_app, x_for=hops, x_proto=1, x_host=1, x_prefix=1)
        app.wsgi_app = forwarded  # type: ignore[method-assign]
    app.after_request(_add_headers)


def self_contained(response: Response) -> Response:
    """Let a document that stands alone, such as the report, use its inline styles."""
    response.headers["Content-Security-Policy"] = _DOCUMENT_POLICY
    return response


def refuse_nul(*texts: str) -> None:
    # PostgreSQL cannot store or compare it, and nobody types it.
    if any("\0" in text for text in texts):
        raise Refusal("The request contains a NUL character.")


def _add_headers(response: Response) -> Response:
    headers = response.headers
    if response.mimetype == "image/svg+xml":
        self_contained(response)
    headers.setdefault("Content-Security-Policy", _PAGE_POLICY)
    headers["X-Content-Type-Options"] = "nosniff"
    headers["Referrer-Policy"] = "same-origin"
    # On a shared computer, the back button must not show the last person's pages.
    headers.setdefault("Cache-Control", "no-store")
    return response
