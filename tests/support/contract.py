"""Holds every API answer in the suite to the OpenAPI document."""

import jsonschema
from flask import request

from webapp.web.api import document


def check_response(response):
    if request.blueprint == "api" and request.method not in ("HEAD", "OPTIONS"):
        name = request.endpoint.removeprefix("api.")
        operations = (operation for path in document()["paths"].values() for operation in path.values())
        (answers,) = (operation["responses"] for operation in operations if operation["operationId"] == name)
        expected = answers["default" if response.status_code >= 400 else str(response.status_code)]["content"]
        if "application/json" in expected:
            jsonschema.Draft202012Validator(expected["application/json"]["schema"]).validate(response.json)
    return response
