"""Take an import back: remove what it brought, unless another import also held it."""

from functools import cache

import numpy as np

from labeling.arrays import distinct
from webapp.corpus import corpus, import_records
from webapp.db import erasing
from webapp.db.batching import Ids, batches
from webapp.db.database import writing
from webapp.db.tables.corpus import Import
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.errors import Conflict
from webapp.gold import tallies
from webapp.imports import holdings, rejections
from webapp.imports.holdings import Holders, Mask, filled_cell, same_cell
from webapp.imports.queries import imported_labels, post_cells, removal
from webapp.projects import audit, projects
from webapp.runner import execution
from webapp.runner.registry import Progress
from webapp.sampling import strata


def request(project: Project, import_id: int, actor: Member) -> int:
    """Queue the job, and return its id."""
    import_records.get(project, import_id)
    job_id = execution.request("take-back", project, import_id=import_id, actor=actor.id)
    import_records.change(import_id, job_id=job_id)
    return job_id


def take_back(project: Project, import_id: int, progress: Progress, actor: Member | None = None) -> None:
    """The job's work. Posts leave their items last, so a run after an interruption makes the same plan."""
    removal.sweep(project)
    record = import_records.get(project, import_id)
    if record.status not in ("done", "leaving"):
        raise Conflict(f"Import {import_id} added nothing, or was taken back already.")
    progress(0.0, "Finding its items")
    plan = _Plan(project, record)
    if record.status == "done":
        _refuse_unrecorded(project, record, plan.others)
        _refuse_labelled(record, plan)
    progress(0.2, "Removing its labels")
    _remove_labels(project, record, plan)
    progress(0.5, "Removing its posts")
    _remove_posts(project, record, plan)
    gone = [each.added for each in plan.published if each not in plan.others]
    removal.delete_unused(
        project, *([row for each in gone for row in each[kind]] for kind in ("targets", "members"))
    )
    rejections.save(project, import_id, [])
    with writing():
        projects.touch(project)
        import_records.change(import_id, status="taken back")
        audit.record(project, actor, "import", f"Took back the import of {record.name}.")
        erasing.note()


class _Plan:
    """Which posts and items go. Its masks are by number, and its other arrays hold ids."""

    def __init__(self, project: Project, record: Import) -> None:
        self.published = [each for each in reversed(import_records.listed(project)) if each.added]
        self.others = [each for each in self.published if each.status == "done" and each.id != record.id]
        own, self._others, self._all = (
            Holders(project, each) for each in ([record], self.others, self.published)
        )
        self._base, self.supplied = corpus.first_id(project), cache(self._supplied)

        # Posts and items that came from no import, such as those that aliases made, are nobody's to take.
        own_posts, own_items = (own.have(kind) & self._all.brought(kind) for kind in ("posts", "items"))
        going_posts = own_posts & ~self._others.have("posts")
        kept_posts = own_posts & ~going_posts
        had_text = own.brought("posts") | own.repeated(same_cell("text"))
        loses_text = kept_posts & had_text & ~self.supplied("text")
        # Another import that leaves the shape of items to the project would have made the same ones.
        alike = [each for each in self.others if _is_plain(each) and _is_plain(record)]
        shaped_alike = Holders(project, alike).have("posts")

        pairs = corpus.post_items(project).T
        posts, items = (pairs - self._base).T
        loose = kept_posts[posts] & ~self._others.have("items")[items]
        loose &= loses_text[posts] | (own_items[items] & ~shaped_alike[posts])
        loose &= np.isin(posts, posts[~loose])  # A post that stays needs an item.
        going = going_posts[posts] | loose
        self.loose_pairs, staying = pairs[loose], pairs[~going]
        self.going_posts, self.kept_posts, self.textless_posts, self.own_items = map(
            self._ids, (going_posts, kept_posts, loses_text, own.brought("items"))
        )
        self.orphans = np.setdiff1d(pairs[going, 1], staying[:, 1])

        # An item that loses a post, or that post's text, is shown by another post: one with a text if it can.
        lost = pairs[(going | loses_text[posts]) & ~np.isin(pairs[:, 1], self.orphans)]
        heirs = staying[np.isin(staying[:, 1], lost[:, 1])]
        textless = np.isin(
            heirs[:, 0], np.append(self.textless_posts, removal.textless(distinct(heirs[:, 0])))
        )
        order = np.lexsort((heirs[:, 0], textless, heirs[:, 1]))
        shown, first = np.unique(heirs[order, 1], return_index=True)
        self.new_first_posts = np.column_stack(
            [lost, heirs[order[first], 0][np.searchsorted(shown, lost[:, 1])]]
        )
        self.textless_items = shown[textless[order[first]]]
        self.untargeted = self.textless_items[
            self._all.repeated("targeted")[self.textless_items - self._base]
        ]

    def _ids(self, mask: Mask) -> Ids:
        return np.flatnonzero(mask) + self._base

    def _supplied(self, cell: str) -> Mask:
        """The posts whose value in this cell is also in one of the other imports."""
        came_with_post = self._others.brought("posts") & ~self._all.repeated(filled_cell(cell))
        return came_with_post | self._others.repeated(same_cell(cell))


def _is_plain(record: Import) -> bool:
    return not record.options.get("sentences") and not import_records.names_targets(record.account or {})


def _refuse_unrecorded(project: Project, record: Import, others: list[Import]) -> None:
    """An import that kept no record of what it repeated may hold anything of one that came before it."""
    if holdings.is_recorded(project, record):
        return
    brought = record.account or {}
    has_labels = brought["votes"] or brought["gold"]
    for other in others if brought["posts"] or brought["items"] or has_labels else ():
        account, is_later = (
            other.account or {},
            (other.added["posts"], other.id) > (record.added["posts"], record.id),
        )
        # A copy of a labelled tweet may have come with the same label, which was then not stored again.
        had_labels = any({"label", "gold"} & set(file["columns"]) for file in account["files"])
        had_labels = had_labels or bool(other.options.get("annotator_columns"))
        overlaps = account["repeated"] or (has_labels and had_labels and account["copies"])
        if is_later and overlaps and not holdings.is_recorded(project, other):
            raise Conflict(
                f"It cannot be taken back yet. Import {other.id} ({other.name}) may hold some of the same "
                "rows, and the release that made it did not record which. Take that one back first."
            )


def _refuse_labelled(record: Import, plan: _Plan) -> None:
    at_stake = imported_labels.labelled_by_others(np.union1d(plan.orphans, plan.own_items), record.id)
    # Labels that came from a file can do without the text. Those that were given here were about it.
    at_stake |= imported_labels.labelled_by_others(plan.textless_items, record.id, count_imported=False)
    if at_stake:
        raise Conflict(
            f"It cannot be taken back: {len(at_stake):,} of its items have been voted on or labelled since."
        )


def _remove_labels(project: Project, record: Import, plan: _Plan) -> None:
    for other in plan.others:
        held = Holders(project, [other])
        imported_labels.hand_over(record.id, other.id, held.ids("votes"), held.ids("decisions"))
    labelled = np.union1d(
        imported_labels.labelled_by(project, record.id), Holders(project, [record]).ids("labelled")
    )
    samples = Holders(project, [other for other in plan.others if other.options.get("random_sample")])
    undeclared = (
        np.setdiff1d(labelled, samples.ids("labelled")) if record.options.get("random_sample") else ()
    )
    import_records.change(record.id, status="leaving")
    strata.forget(project, plan.orphans, undeclared)
    imported_labels.count_repeats_instead(record.id, labelled)
    removal.delete_labels(project, record.id)
    tallies.rejudge_all(project, np.setdiff1d(labelled, plan.orphans))


def _remove_posts(project: Project, record: Import, plan: _Plan) -> None:
    removal.empty_items(plan.orphans, record.id)
    split = Holders(project, [each for each in plan.published if each.options.get("sentences")]).brought(
        "posts"
    )
    base = corpus.first_id(project)
    removal.change_first_posts(project, plan.new_first_posts, ~split[plan.new_first_posts[:, 2] - base])
    removal.remove_texts(project, plan.textless_posts, plan.textless_items, plan.untargeted)
    for batch in batches(plan.kept_posts):
        emptied = {
            post: {
                name: None
                for name, value in cells.items()
                if value not in (None, "") and name != "context" and not plan.supplied(name)[post - base]
            }
            for post, cells in post_cells.read(batch).items()
        }
        post_cells.change(project, {post: cells for post, cells in emptied.items() if cells})
    strata.refresh(project)
    removal.delete_posts(plan.going_posts, plan.loose_pairs)
