"""The shapes of requests and answers, which both document a route and check what is sent to it.

A shape is written as in `{"name": str, "score?": float | None, "tags": [str], "page": range(1, 100)}`.
A key that ends in "?" is optional, a tuple lists alternatives, and a string stands for itself.
"""

from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, get_args

import fastjsonschema

from labeling.errors import InputError

# JSON Schema's name for each type, and ours in a message.
_TYPES = {
    str: ("string", "text"),
    int: ("integer", "a whole number"),
    float: ("number", "a number"),
    bool: ("boolean", "true or false"),
    dict: ("object", "an object"),
    list: ("array", "a list"),
    NoneType: ("null", "null"),
}
_WORDS = dict(_TYPES.values())
_SWITCH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
# Later drafts call 1.0 an integer, but Python cannot count with it.
_DRAFT = {"$schema": "http://json-schema.org/draft-04/schema"}


@dataclass(frozen=True)
class Batch:
    """A list whose entries the use case judges one by one, so that a bad one blocks no other."""

    entry: Any
    most: int


def schema_of(shape: Any, checking: bool = False) -> dict[str, Any]:
    if isinstance(shape, dict):
        return {
            "type": "object",
            "properties": {key.rstrip("?"): schema_of(value, checking) for key, value in shape.items()},
            "required": [key for key in shape if not key.endswith("?")],
        }
    if isinstance(shape, Batch):
        return schema_of(list if checking else [shape.entry]) | {"maxItems": shape.most}
    if isinstance(shape, list):
        return {"type": "array", "items": schema_of(shape[0], checking)}
    if isinstance(shape, range):
        return {"type": "integer", "minimum": shape[0], "maximum": shape[-1]}
    if isinstance(shape, tuple):
        if all(isinstance(choice, str) for choice in shape):
            return {"enum": list(shape)}
        return {"anyOf": [schema_of(choice, checking) for choice in shape]}
    if isinstance(shape, UnionType):
        return {"type": [_TYPES[choice][0] for choice in get_args(shape)]}
    if shape is bytes:
        return {"type": "string", "contentMediaType": "application/octet-stream"}
    return {"const": shape} if isinstance(shape, str) else {"type": _TYPES[shape or NoneType][0]}


class Checker:
    def __init__(self, shape: dict[str, Any]) -> None:
        self._validate = fastjsonschema.compile(_DRAFT | schema_of(shape, checking=True))
        # An optional key that cannot be null may still be sent as null, as many clients do.
        self._names = {
            key.rstrip("?"): key.endswith("?") and NoneType not in get_args(value)
            for key, value in shape.items()
        }

    def checked(self, sent: dict[str, Any]) -> dict[str, Any]:
        """The declared keys of `sent`."""
        known = {
            name: sent[name]
            for name, drops_null in self._names.items()
            if name in sent and not (drops_null and sent[name] is None)
        }
        try:
            return self._validate(known)
        except fastjsonschema.JsonSchemaValueException as error:
            if error.rule == "required":
                missing = next(name for name in error.rule_definition if name not in error.value)
                raise InputError(f"“{missing}” is missing.") from None
            raise InputError(
                f"“{str(error.name).removeprefix('data.')}” must be {_in_words(error.definition)}."
            ) from None


def from_text(shape: Any, text: str) -> Any:
    """A query's value as its shape's type. Other text is returned as it is, for the check to refuse."""
    if shape is bool:
        return _SWITCH.get(text.lower(), text)
    try:
        return float(text) if shape is float else int(text) if isinstance(shape, range) else text
    except ValueError:
        return text


def _in_words(schema: dict[str, Any]) -> str:
    if "enum" in schema:
        return f"one of: {', '.join(schema['enum'])}"
    if "anyOf" in schema:
        return " or ".join(map(_in_words, schema["anyOf"]))
    if "minimum" in schema:
        return f"a whole number from {schema['minimum']:,} to {schema['maximum']:,}"
    if "maxItems" in schema:
        return f"a list of at most {schema['maxItems']:,}"
    types = schema["type"]
    return " or ".join(map(_WORDS.__getitem__, types if isinstance(types, list) else [types]))
