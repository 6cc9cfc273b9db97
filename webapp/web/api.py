"""The OpenAPI document, built from the routes' own declarations."""

import inspect
import re
from typing import Any

from flask import request

from webapp.web.routing import OPERATIONS, Operation, endpoint
from webapp.web.shapes import schema_of

ERROR = {"error": {"code": str, "message": str}}


@endpoint("GET", "/openapi.json", "public", returns={"openapi": str, "paths": dict})
def openapi() -> dict[str, Any]:
    """This document."""
    return document() | {"servers": [{"url": request.script_root or "/"}]}


def document() -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    for operation in OPERATIONS:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _describe(operation)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tagvote", "version": "1"},
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "paths": paths,
    }


def _describe(operation: Operation) -> dict[str, Any]:
    summary, _, more = (inspect.getdoc(operation.view) or "").partition("\n")
    text = {"type": "string"}
    described = {
        "operationId": operation.view.__name__,
        "summary": summary,
        "description": f"{more.strip()}\n\nAccess: {operation.access}.".strip(),
        "security": [] if operation.access == "public" else [{"token": []}],
        "parameters": [
            *(
                {"name": name, "in": "path", "required": True, "schema": text}
                for name in re.findall(r"{(\w+)}", operation.path)
            ),
            *(
                {"name": name, "in": "query", "description": each.meaning, "schema": schema_of(each.shape)}
                for name, each in operation.query.items()
            ),
        ],
        "responses": {
            str(operation.status): {"description": "Success.", "content": _content(operation.returns)},
            "default": {"description": "The request was refused.", "content": _content(ERROR)},
        },
    }
    if operation.body is not None:
        described["requestBody"] = {"content": _content(operation.body)}
    return described


def _content(shape: Any) -> dict[str, Any]:
    media_type = "*/*" if shape is bytes else "application/json"
    return {media_type: {"schema": schema_of(shape)}}
