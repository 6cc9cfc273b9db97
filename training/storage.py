"""A fitted model as bytes: a NumPy archive of plain arrays and one JSON header. Loading runs no code."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy import sparse

from labeling.labels import Label
from training.archives import DamagedArchive, pack, unpack
from training.recipe import FORMAT, Recipe
from training.recipes import make_recipe

_SPARSE_PARTS = ("data", "indices", "indptr")


def dump_model(model: Recipe) -> bytes:
    parameters = model.get_params()
    parameters["labels"] = [asdict(label) for label in model.labels or ()]
    arrays: dict[str, Any] = {}
    shapes = {}
    for name, value in model.state_.items():
        if sparse.issparse(value):
            for part in _SPARSE_PARTS:
                arrays[f"{name}.{part}"] = getattr(value.tocsr(), part)
            shapes[name] = [int(size) for size in value.shape]
        else:
            arrays[name] = value
    header = {
        "format": FORMAT,
        "recipe": model.name,
        "parameters": parameters,
        "classes": model.classes_.tolist(),
        "choices": model.choices_,
        "sparse": shapes,
    }
    return pack({"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays})


def load_model(data: bytes | None) -> Recipe:
    """Raises DamagedArchive for anything that is not a working model of this release."""
    try:
        return _rebuild(unpack(data))
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedArchive(str(error)) from error


def _rebuild(arrays: dict[str, Any]) -> Recipe:
    header = json.loads(arrays.pop("header").tobytes())
    if header["format"] != FORMAT:
        raise ValueError("The model was stored by another release.")
    for name, shape in header["sparse"].items():
        parts = tuple(arrays.pop(f"{name}.{part}") for part in _SPARSE_PARTS)
        arrays[name] = sparse.csr_array(parts, shape=tuple(shape))
        arrays[name].check_format()
    parameters = header["parameters"]
    parameters["labels"] = [Label(**label) for label in parameters["labels"]] or None
    model = make_recipe(header["recipe"], **parameters)
    model.classes_, model.choices_ = np.array(header["classes"]), header["choices"]
    model.format_, model.state_, model._prepared = FORMAT, arrays, {}
    return model
