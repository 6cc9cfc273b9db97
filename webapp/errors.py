"""Refusals that are not about the input's content. Doors turn them into a status or an exit code."""

from labeling.errors import InputError


class Refusal(InputError):
    status = 400
    code = "bad_request"


class SignedOut(Refusal):
    status = 401
    code = "signed_out"


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    status = 404
    code = "not_found"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class TooMany(Refusal):
    status = 429
    code = "too_many"


class JobFailed(Refusal):
    """A job that somebody was waiting for did not finish."""

    status = 422
    code = "job_failed"
