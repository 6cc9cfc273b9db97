"""Takes an import back."""

import numpy as np

from labeling.arrays import distinct
from webapp.corpus import corpus, import_records
from webapp.db import blobs
from webapp.db.database import writing
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import Conflict
from webapp.gold import tallies
from webapp.imports import importing
from webapp.imports.queries import removal
from webapp.projects import audit, projects
from webapp.runner.registry import Progress
from webapp.sampling import strata


def take_back(project: Project, import_id: int, progress: Progress, actor: Member | None = None) -> None:
    """The job's work. Links go last, so that a run after an interruption finds the same items."""
    removal.sweep(project)
    record = import_records.get(project, import_id)
    if record.status not in ("done", "leaving"):
        raise Conflict(f"Import {import_id} added nothing, or was taken back already.")
    added, declared = record.added, record.options.get("random_sample")
    (after_post, last_post), (after_item, last_item) = added["posts"], added["items"]
    progress(0.0, "Finding its items")
    links = corpus.post_items(project).T
    own_post = (links[:, 0] > after_post) & (links[:, 0] <= last_post)
    own_item = (links[:, 1] > after_item) & (links[:, 1] <= last_item)
    borrowed = own_item & (links[:, 0] <= after_post)
    going, staying = links[own_post | borrowed], links[~own_post & ~borrowed]
    orphans = distinct(going[~np.isin(going[:, 1], staying[:, 1]), 1])
    if record.status == "done" and (
        voted := removal.count_labelled_by_others(distinct(np.append(orphans, links[own_item, 1])), import_id)
    ):
        raise Conflict(
            f"It cannot be taken back: {voted:,} of its items have been voted on or labelled since."
        )

    labelled = removal.labelled_by(project, import_id)
    import_records.change(import_id, status="leaving")
    strata.forget(project, orphans, labelled if declared else ())
    removal.delete_labels(project, import_id)
    removal.empty_items(orphans, import_id)
    # Items that later posts share stay, as theirs.
    shared = staying[np.isin(staying[:, 1], going[:, 1])]
    removal.repoint(shared[np.unique(shared[:, 1], return_index=True)[1]], after_post, last_post)
    tallies.rejudge_all(project, labelled[~np.isin(labelled, orphans)])
    strata.refresh(project)
    removal.unlink(links[borrowed])
    removal.delete_posts(after_post, last_post)
    removal.delete_unused(project, added["targets"], added["members"])
    blobs.delete(project.id, importing.rejections_blob(import_id))
    with writing():
        projects.touch(project)
        import_records.change(import_id, status="taken back")
        audit.record(project, actor, "import", f"Took back the import of {record.name}.")
