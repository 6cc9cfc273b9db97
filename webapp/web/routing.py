"""Declares a route, its access and its OpenAPI description in one place, so that they cannot part."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args

from flask import Blueprint, request

from labeling.errors import InputError
from webapp.web.access import allow

PREFIX = "/api/v1"
MAX_PAGE_SIZE = 1000
PAGING = {"page": "Starts at 1.", "per_page": f"100 unless given; at most {MAX_PAGE_SIZE}."}

bp = Blueprint("api", __name__, url_prefix=PREFIX)
View = TypeVar("View", bound=Callable[..., Any])

_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "array",
    NoneType: "null",
}


@dataclass(frozen=True)
class Operation:
    method: str
    rule: str
    access: str
    view: Callable[..., Any]
    returns: Any
    status: int
    body: Any
    query: dict[str, str]

    @property
    def path(self) -> str:
        return PREFIX + re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", self.rule)


OPERATIONS: list[Operation] = []


def endpoint(
    method: str,
    rule: str,
    access: str,
    *,
    returns: Any,
    status: int = 200,
    body: Any = None,
    query: dict[str, str] | None = None,
    max_bytes: int | None = None,
    lean: bool = False,
) -> Callable[[View], View]:
    """`returns` and `body` are shapes (see `schema_of`); `bytes` is a file. The docstring is the summary."""

    def register(view: View) -> View:
        OPERATIONS.append(Operation(method, rule, access, view, returns, status, body, query or {}))
        bp.add_url_rule(rule, view_func=allow(access, max_bytes, lean)(view), methods=[method])
        return view

    return register


def schema_of(shape: Any) -> dict[str, Any]:
    """JSON Schema for a shape written as in `{"name": str, "score?": float | None, "tags": [str]}`.

    A key that ends in "?" is optional, a tuple lists alternatives, and a string stands for itself.
    """
    if isinstance(shape, dict):
        return {
            "type": "object",
            "properties": {key.rstrip("?"): schema_of(value) for key, value in shape.items()},
            "required": [key for key in shape if not key.endswith("?")],
        }
    if isinstance(shape, list):
        return {"type": "array", "items": schema_of(shape[0])}
    if isinstance(shape, tuple):
        if all(isinstance(choice, str) for choice in shape):
            return {"enum": list(shape)}
        return {"anyOf": [schema_of(choice) for choice in shape]}
    if isinstance(shape, UnionType):
        return {"type": [_TYPES[choice] for choice in get_args(shape)]}
    if shape is bytes:
        return {"type": "string", "contentMediaType": "application/octet-stream"}
    return {"const": shape} if isinstance(shape, str) else {"type": _TYPES[shape or NoneType]}


def json_body() -> dict[str, Any]:
    """The request's JSON object, whatever content type it claims. No body is an empty object."""
    if not request.get_data():
        return {}
    body = request.get_json(force=True, silent=True)
    if not isinstance(body, dict):
        raise InputError("The request body must be a JSON object, sent as application/json.")
    return body


def whole_number(name: str, value: Any, lowest: int, highest: int) -> int:
    if isinstance(value, str) and value.isascii() and value.isdecimal() and len(value) < 12:
        value = int(value)
    if type(value) is not int or not lowest <= value <= highest:
        raise InputError(f"“{name}” is a whole number from {lowest:,} to {highest:,}.")
    return value


def page_shape(shape: Any) -> dict[str, Any]:
    return {"results": [shape], "next_page": int | None}


def paged(fetch: Callable[[int, int], list[Any]]) -> dict[str, Any]:
    """The requested page of `fetch(limit, offset)`."""
    page = whole_number("page", request.args.get("page", 1), 1, 10**6)
    size = whole_number("per_page", request.args.get("per_page", 100), 1, MAX_PAGE_SIZE)
    found = fetch(size + 1, (page - 1) * size)
    return {"results": found[:size], "next_page": page + 1 if len(found) > size else None}
