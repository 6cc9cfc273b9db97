"""The posts that were drawn from an attached folder, and what each stands for there."""

from typing import NamedTuple

import numpy as np

from labeling.arrays import Flags, Floats, Ints
from training.archives import unpack
from webapp.corpus import import_records
from webapp.db import blobs
from webapp.db.database import db
from webapp.db.tables.attaching import Attachment
from webapp.db.tables.projects import Project

SERIES = "Working part of the attached folder"


class WorkingPart(NamedTuple):
    """For some rows of posts."""

    from_folder: Flags  # and from no earlier import
    texts: Floats  # 1 / the chance of its text; 0 for a post that is not in the draw, or no longer
    copies: Floats  # the posts of its text in the folder, for each that is in the draw

    def by_item(self, item: Ints, n_items: int) -> tuple[Floats, Floats]:
        """`texts` and `copies` for the items of these rows. An item that was not drawn stands for itself."""
        texts, copies = np.ones((2, n_items))
        drawn = self.texts > 0
        texts[item[drawn]], copies[item[drawn]] = self.texts[drawn], self.copies[drawn]
        return texts, copies

    def weights(self, item: Ints) -> tuple[Floats, Floats]:
        """The texts and the posts that each row stands for. A post of another import stands for itself."""
        own, texts = (self.texts == 0) & ~self.from_folder, np.zeros(item.max(initial=0) + 1)
        np.maximum.at(texts, item, self.texts + own)
        return texts[item], self.texts * self.copies + own


def attachment(project: Project) -> Attachment | None:
    return db.session.get(Attachment, project.id, populate_existing=True)


def in_use(project: Project) -> Attachment | None:
    """None until the first draw, and after the working part was taken back."""
    found = attachment(project)
    if not (found and found.draw):
        return None
    own = [each.status for each in import_records.listed(project, series=SERIES) if each.added]
    return found if not own or "done" in own else None


def note(project: Project) -> str | None:
    """For what counts the project's posts, where a reader might expect the folder's."""
    if in_use(project) is None:
        return None
    return (
        "These are the posts in the project, with the attached folder's working part. "
        "Targets, regions, exclusions and erasures hold for the whole folder."
    )


def read(project: Project, found: Attachment, post_numbers: Ints) -> WorkingPart:
    stored = unpack(blobs.get(project.id, found.draw["blob"]))
    texts, copies = (
        np.append(stored[name], 0).take(post_numbers, mode="clip") for name in ("texts", "copies")
    )
    return WorkingPart(from_folder(project, post_numbers + np.int64(project.id_base)), texts, copies)


def from_folder(project: Project, post_ids: Ints) -> Flags:
    records = import_records.listed(project, series=SERIES, status="done")
    return import_records.brought(records, "posts", post_ids.astype(np.int64))
