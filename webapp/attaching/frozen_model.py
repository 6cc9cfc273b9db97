"""The one model that scores a folder. It is copied when scoring begins, since training goes on meanwhile.

Its predictions for the items that it learnt from are kept too, each from a fit that left the item out. So
the sums, and the errors that correct them, are of the same model, and the errors are not too small.
"""

import secrets
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from training.archives import DamagedArchive, pack, unpack
from training.folders.ledgers import write_whole
from webapp.attaching import attachments
from webapp.db.database import settings
from webapp.db.tables.models import Model
from webapp.db.tables.projects import Project
from webapp.runner.registry import Progress


class Frozen(NamedTuple):
    facts: dict[str, Any]
    stored: bytes
    label_places: list[int]
    trained: np.ndarray  # item numbers
    held_out: np.ndarray  # (item, label)


def kept(project: Project, facts: dict[str, Any]) -> Frozen | None:
    """None if its file is gone, as it is on another machine."""
    try:
        arrays = unpack(_path(project, facts).read_bytes()) if facts else None
    except (FileNotFoundError, DamagedArchive):
        return None
    if arrays is None or facts["variable"] != project.variable.number:
        return None
    return Frozen(
        facts, arrays["stored"].tobytes(), arrays["places"].tolist(), arrays["trained"], arrays["held"]
    )


def freeze(project: Project, model: Model, progress: Progress) -> Frozen:
    """In the form without the encoder, and without other machines' labels, which the folder does not have."""
    from training.recipes import make_recipe
    from training.storage import dump_model
    from webapp.models import fitting

    fitting.load(project, model, progress)
    fitted = fitting.load_with_gold(project, model)
    recipe, n_labels = fitted.recipe.quick(), len(project.labels)
    if recipe.encodes_everything:  # A few hundred posts a second would take weeks.
        shared = {
            name: getattr(recipe, name) for name in ("language", "seed", "targets", "lexicon", "labels")
        }
        recipe = make_recipe("auto", **shared, encoder="off").fit(fitted.tweets, fitted.y)
    held_out = fitting.by_label(recipe, recipe.held_out(fitted.tweets, fitted.y), n_labels)
    facts = {"id": model.id, "number": model.number, "recipe": recipe.name, "variable": model.variable}
    facts |= {"gold": len(fitted.labels), "labels": n_labels, "token": secrets.token_hex(8)}
    facts["simplified"] = bool(fitted.encoder or fitted.encodes_everything or model.facts.get("sources"))
    arrays = {
        "stored": np.frombuffer(dump_model(recipe), np.uint8),
        "places": fitting.by_label(recipe, np.eye(len(recipe.classes_)), n_labels).argmax(1),
        "trained": fitted.item_ids - project.id_base,
        "held": held_out,
    }
    write_whole(_path(project, facts), pack(arrays))
    attachments.change(project, model=facts)
    for path in set(settings().ledgers(project.id).glob("*.model")) - {_path(project, facts)}:
        path.unlink()
    frozen = kept(project, facts)
    assert frozen
    return frozen


def _path(project: Project, facts: dict[str, Any]) -> Path:
    # By way of a number, since a restored backup could hold any text.
    return settings().ledgers(project.id) / f"{int(facts['token'], 16):x}.model"
