"""Holds every API answer in the suite to the OpenAPI document."""

from functools import cache

import jsonschema
from flask import request

from webapp.web.api import document


@cache
def _answers():
    operations = (operation for path in document()["paths"].values() for operation in path.values())
    return {f"api.{operation['operationId']}": operation["responses"] for operation in operations}


def check_response(response):
    if request.blueprint == "api" and request.method not in ("HEAD", "OPTIONS"):
        status = "default" if response.status_code >= 400 else str(response.status_code)
        expected = _answers()[request.endpoint][status]["content"]
        if "application/json" in expected:
            jsonschema.Draft202012Validator(expected["application/json"]["schema"]).validate(response.json)
    return response
