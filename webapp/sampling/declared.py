"""Imported labels that are declared to be a random sample: what they are a sample of.

Labelled rows are a sample of their own import's rows. A file of nothing but ids and labels has no other
rows, so it is a sample of the import that holds its tweets, whether that comes before it or after.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from labeling.arrays import distinct
from labeling.corpus.hashes import item_hashes
from labeling.corpus.late_texts import LateText
from webapp.corpus import corpus
from webapp.db.batching import Ids
from webapp.db.tables.projects import Project
from webapp.sampling import strata

# A text with more copies is likelier to be in a sample of rows, so such samples are stratified by copies.
_COPY_BANDS = (2, 3, 5, 9, 17, 65)
_NO_SAMPLE = (
    "Every row is labelled, so these labels are not taken as a random sample of any other tweets. If they "
    "are one, import the whole table that they were drawn from as a random sample, with its other rows "
    "unlabelled."
)


class Declaration(NamedTuple):
    sample: Ids
    bands: list[Ids]  # the items that it was drawn from, by their number of copies
    is_no_sample: bool = False

    @property
    def note(self) -> str | None:
        """For the import's account."""
        if self.bands:
            size, whole = len(self.sample), sum(map(len, self.bands))
            return f"Estimates take the {size:,} labelled items as a random sample of {whole:,}."
        return _NO_SAMPLE if self.is_no_sample else None


def read(
    project: Project,
    rows: Ids,
    labelled: Ids,
    has_texts: bool,
    late_texts: Mapping[int, LateText],
    siblings: Ids,
) -> Declaration:
    """What an import declares. Call it before the import is published.

    `rows` are its pairs of post and item id, and `labelled` the items that it declares, if any.
    `siblings` are pairs of items, the second of which it gives the earlier labels of the first.
    """
    if late_texts:
        return _with_earlier_labels(project, rows, labelled, late_texts, siblings)
    if not len(labelled):
        return Declaration(labelled, [])
    if not np.isin(rows[:, 1], labelled).all():
        return Declaration(labelled, _bands(*_copies(rows)))
    item_ids, stratum, _ = strata.read(project)
    is_labelled = np.isin(item_ids, labelled)
    partly_labelled = np.intersect1d(stratum[is_labelled], stratum[~is_labelled])
    wider = item_ids[np.isin(stratum, partly_labelled)]
    if not has_texts and len(wider):
        known = corpus.post_items(project).T
        return Declaration(labelled, _bands(*_copies(known[np.isin(known[:, 1], wider)])))
    awaits_texts = not has_texts and not is_labelled.any()
    return Declaration(np.setdiff1d(labelled, wider), [], is_no_sample=not awaits_texts)


def publish(project: Project, declaration: Declaration) -> None:
    """Call it in the transaction that publishes the import, after `strata.add`."""
    if len(declaration.sample):
        strata.declare(project, declaration.sample, declaration.bands)


def _with_earlier_labels(
    project: Project, rows: Ids, labelled: Ids, late_texts: Mapping[int, LateText], siblings: Ids
) -> Declaration:
    """These are the tweets of labels that came first. If those were declared, they are a sample of them."""
    (item_ids, stratum, is_declared), first = strata.read(project), corpus.first_id(project)
    late = [
        (post, *item, each.fingerprint) for post, each in late_texts.items() for item in each.items.items()
    ]
    posts, targets, items, fingerprints = np.array(late, np.int64).reshape(-1, 4).T
    only_labels = ~np.isin(stratum, stratum[~is_declared])
    earlier = np.intersect1d(item_ids[only_labels], items + first)
    if not len(earlier) and not len(labelled):
        return Declaration(labelled, [])
    earlier = np.union1d(earlier, siblings[np.isin(siblings[:, 0], earlier)])
    frame, copies = _copies(np.concatenate([rows, np.column_stack([posts, items]) + first]))
    # Copies that were labelled before they had texts are separate items, but one text all the same.
    _, text = np.unique(item_hashes(fingerprints, targets), return_inverse=True)
    place = np.searchsorted(frame, items + first)
    copies[place] = np.bincount(text, copies[place])[text]
    return Declaration(np.union1d(labelled, earlier), _bands(frame, copies))


def _distinct_pairs(rows: Ids) -> Ids:
    rows = rows[np.lexsort(rows.T[::-1])]
    return rows[np.diff(rows, axis=0, prepend=-1).any(1)]


def _copies(rows: Ids) -> tuple[Ids, Ids]:
    """The items of these pairs of post and item, and how many posts each has."""
    return np.unique(_distinct_pairs(rows)[:, 1], return_counts=True)


def _bands(items: Ids, copies: Ids) -> list[Ids]:
    band = np.digitize(copies, _COPY_BANDS)
    return [items[band == each] for each in distinct(band)]
