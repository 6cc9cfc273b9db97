"""Writes one import past the project's last post and item, where nothing looks, and then publishes it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import insert

from labeling.arrays import distinct
from labeling.corpus.found_labels import REPEAT, new_votes
from labeling.corpus.intake import Intake
from labeling.corpus.label_names import NONE
from labeling.corpus.options import Options
from labeling.corpus.post_batch import Posts
from labeling.corpus.rows import Source
from labeling.names import Spellings
from webapp.corpus import column_cache, corpus, import_records, regions
from webapp.corpus.holdings import Holdings, filled_cell
from webapp.db import bulk
from webapp.db.batching import Ids
from webapp.db.database import db, writing
from webapp.db.tables.corpus import Import, Post, Target
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.imports import annotator_names, rejections, series
from webapp.imports.queries import additions, imported_labels, post_cells, project_index
from webapp.imports.repeated_posts import RepeatedPosts
from webapp.models import models, sources
from webapp.projects import audit, projects, questions
from webapp.regions import placing
from webapp.runner.registry import Progress
from webapp.sampling import declared, strata

_LABELS_AT_ONCE = 100_000
_LABELS = ("votes", "gold", "predictions")


class Writer:
    """Call `write_posts`, `write_labels`, `publish` and `update_earlier_posts`, in that order."""

    def __init__(self, project: Project, record: Import, options: Options) -> None:
        self._project, self._import_id, self._name, self._options = project, record.id, record.name, options
        self._record, self._base = record, corpus.first_id(project)
        self._after_post, self._after_item = project.last_post_id, project.last_item_id
        known = corpus.targets(project)
        self._target_ids = [target.id for target in known]
        self.intake = Intake(project_index.load(project, known), options)
        self._holdings = Holdings(project)
        self._repeated = RepeatedPosts(project, self._holdings)
        self._regions: dict[str, str] = {"": ""}
        self._new_targets: list[dict[str, Any]] = []
        self._new_members: list[dict[str, Any]] = []
        self._pairs = [np.empty((0, 2), np.int64)]  # of post id and item id

    def write_posts(self, files: Sequence[Source], progress: Progress) -> None:
        intake = self.intake
        for texts, contexts in (
            project_index.item_texts(self._project) if self._options.near_duplicates else ()
        ):
            progress(0.0, "Reading the project's items")
            intake.remember(texts, contexts)
        written, placer = self._after_post, placing.placer_of(self._project)
        for addition in intake.read(files):
            self._reserve_targets()
            cells = self._cells_of(addition.posts)
            additions.write(self._base, addition, cells, self._target_ids)
            self._repeated.add(addition, cells)
            pairs = addition.post_items + self._base
            posts, items = pairs.T
            additions.write_post_items(pairs[posts > written], may_exist=False)
            additions.write_post_items(pairs[(posts > self._after_post) & (posts <= written)], may_exist=True)
            self._holdings.masks["items"][items[items <= self._after_item] - self._base] = True
            self._pairs.append(pairs)
            placing.place(placer, Post.id.between(written + 1, self._base + intake.index.posts.size - 1))
            written = self._base + intake.index.posts.size - 1
            progress(0.8 * addition.done, f"Read {intake.account.rows:,} rows")

    @cached_property
    def _region_spellings(self) -> Spellings:
        return regions.of_posts(self._project, keep=True)

    def _cells_of(self, posts: Posts) -> dict[str, Sequence[Any]]:
        typed = posts.cells("region")
        for region, _ in Counter(typed).most_common():
            if region not in self._regions:
                self._regions[region] = self._region_spellings.of(region)
        return {
            "time": posts.times,
            "region": list(map(self._regions.__getitem__, typed)),
            "author": posts.cells("author"),
            "author_id": posts.cells("author_id"),
            "context": posts.contexts,
            "link_words": posts.link_words,
        }

    def _reserve_targets(self) -> None:
        unseen = self.intake.index.targets[len(self._target_ids) :]
        rows = [{"project_id": self._project.id, "name": target.name} for target in unseen]
        for row, target_id in zip(rows, bulk.reserve_ids(Target, rows), strict=True):
            self._new_targets.append(row | {"id": target_id})
            self._target_ids.append(target_id)

    def write_labels(self, progress: Progress) -> None:
        found, account, held = self.intake.labels, self.intake.account, self._holdings.ids
        votes = {number: found.votes(number) for number in self._project.codebook.variables}
        gold = {number: found.gold(number) for number in votes}
        labelled = [*(own["item"] for own in votes.values()), *(items for items, *_ in gold.values())]
        held["labelled"] = distinct(np.concatenate(labelled)) + self._base
        held["siblings"] = self._siblings.ravel()
        held["votes"] = held["decisions"] = np.empty(0, np.int64)
        member_ids = self._members(distinct(np.concatenate([own["annotator"] for own in votes.values()])))
        added: dict[str, Counter[str]] = defaultdict(Counter)
        for project in questions.every(self._project):
            number = project.variable.number
            votes[number]["annotator"] = member_ids[votes[number]["annotator"]]
            # A question with several choices counts once, and not once for each.
            own = self._write_variable(project, votes[number], np.array(gold[number][:2]), progress)
            added[project.variable.question.name] |= own
        total = sum(added.values(), Counter[str]())
        account.votes, account.gold, account.predictions = total["votes"], total["gold"], total["predictions"]
        if total["repeats"]:
            account.notes.append(
                f"Further votes by one annotator on one item: {total['repeats']:,}. "
                "The first counts; the others measure self-agreement."
            )
        if total["shared"]:
            account.notes.append(
                f"Labelled posts that are about several targets: {len(distinct(self._siblings[:, 0])):,}. "
                "Their labels named no target, so each target got them."
            )
        if len(disputed := distinct(np.concatenate([items for *_, items in gold.values()]))):
            tied = distinct(np.concatenate([items[labels == NONE] for items, labels, _ in gold.values()]))
            account.notes.append(
                f"Items whose rows carry different labels: {len(disputed):,}. "
                f"The commonest label is gold, and ties stay open: {len(tied):,}."
            )

    def _write_variable(self, project: Project, votes: Any, gold: Ids, progress: Progress) -> Counter[str]:
        """Returns how much was added."""
        predictions = self.intake.predictions.found(project.variable.number)
        sources.save(project, self._import_id, predictions)
        counts = Counter(predictions=sum(len(each.items) for each in predictions.values()))
        if not (len(votes) or gold.size or self._siblings.size):
            return counts
        shared_votes, shared_gold = imported_labels.for_siblings(project, self._siblings)
        votes = self._write_votes(project, np.concatenate([votes, shared_votes]), progress)
        return counts + Counter(
            votes=len(votes),
            repeats=int((votes["stream"] == REPEAT).sum()),
            gold=self._write_gold(project, *np.column_stack([gold[:, gold[1] != NONE], shared_gold])),
            shared=len(shared_votes) + shared_gold.size,
        )

    @cached_property
    def _siblings(self) -> Ids:
        """Pairs of item ids: one that was labelled before it had a text, and one that shares its labels."""
        pairs = self.intake.late_texts.siblings(np.concatenate(self._pairs) - self._base) + self._base
        return pairs[~np.isin(pairs[:, 1], self._holdings.ids["labelled"])]

    def _members(self, needed: Ids) -> Ids:
        """Each annotator's member id."""
        project, found = self._project, self.intake.labels
        if not found.annotators:
            return needed
        former = annotator_names.former_members(project, found.annotators)
        member_ids, self._new_members = imported_labels.members_for(
            project, found.annotators, needed, found.excluded, former
        )
        return member_ids

    def _write_votes(self, project: Project, votes: Any, progress: Progress) -> Any:
        stored_ids, stored = imported_labels.stored_votes(project, votes["item"])
        votes, repeated = new_votes(votes, stored)
        self._holdings.ids["votes"] = np.append(self._holdings.ids["votes"], stored_ids[repeated])
        for start in range(0, len(votes), _LABELS_AT_ONCE):
            progress(0.8 + 0.1 * start / len(votes), "Storing votes")
            imported_labels.write_votes(project, self._import_id, votes[start : start + _LABELS_AT_ONCE])
        return votes

    def _write_gold(self, project: Project, items: Ids, labels: Ids) -> int:
        stored_ids, stored = imported_labels.stored_gold(project, items)
        new, held = np.flatnonzero(labels != stored), self._holdings.ids
        held["decisions"] = np.append(held["decisions"], stored_ids[labels == stored])
        for part in np.array_split(new, len(new) // _LABELS_AT_ONCE + 1):
            imported_labels.write_gold(project, self._import_id, items[part], labels[part])
        return len(new)

    def _declaration(self) -> declared.Declaration:
        has_texts = any("text" in file["columns"] for file in self.intake.account.files)
        labelled = self._holdings.ids["labelled"][: None if self._options.random_sample else 0]
        pairs, late = np.concatenate(self._pairs), self.intake.late_texts.by_post
        return declared.read(self._project, pairs, labelled, has_texts, late, self._siblings)

    @cached_property
    def _waiting_pairs(self) -> Ids:
        """The new pairs of earlier posts would show at once, so `write_posts` leaves them."""
        pairs = np.concatenate([part[part[:, 0] <= self._after_post] for part in self._pairs])
        return additions.unknown_pairs(self._base, pairs)

    def _write_waiting_pairs(self, with_new_items: bool) -> None:
        pairs = self._waiting_pairs
        additions.write_post_items(pairs[(pairs[:, 1] > self._after_item) == with_new_items], may_exist=True)

    def publish(self, actor: Member | None, on_publish: Callable[[], None]) -> int:
        """Everything appears in one short transaction. Returns the id of the import that has it."""
        project, intake, late = self._project, self.intake, self.intake.late_texts
        declaration, _ = self._declaration(), self._waiting_pairs  # both read outside the transaction
        intake.account.notes += filter(None, [*self._repeated.notes(late.by_post), declaration.note])
        account = intake.account.as_json()
        self._holdings.masks[filled_cell("text")][list(late.by_post)] = True
        self._holdings.masks["targeted"][list(late.targeted.values())] = True
        # Labels and predictions count by their import's id, so an addition with any stays an import apart.
        is_apart = len(self._holdings.ids["labelled"]) or any(account[kind] for kind in _LABELS)
        named_targets = import_records.names_targets(account)
        earlier = None if is_apart else series.continued_by(project, self._record, named_targets)
        owner, number = (earlier.id, earlier.additions + 1) if earlier else (self._import_id, 1)
        self._holdings.save(owner, number)
        if not earlier:
            rejections.save(project, owner, intake.account.rejections)
        last_post, last_item = (
            self._base + each.size - 1 for each in (intake.index.posts, intake.index.items)
        )
        added: dict[str, Any] = {
            "posts": [self._after_post, last_post],
            "items": [self._after_item, last_item],
            "targets": [row["id"] for row in self._new_targets],
            "members": [row["id"] for row in self._new_members],
            "named_targets": named_targets,
        }
        members = bulk.as_columns(Member, self._new_members)
        with writing():
            projects.touch(project)
            project.last_post_id, project.last_item_id = last_post, last_item
            if self._new_targets:
                db.session.execute(insert(Target), self._new_targets)
            bulk.insert_columns("members", members)
            if spelled := set(self._regions.values()) - {""}:
                regions.respell_members(project, spelled)
            self._write_waiting_pairs(with_new_items=True)
            joins = earlier.added.get("stratum") if earlier else None
            added["stratum"] = strata.add(project, np.arange(self._after_item, last_item) + 1, joining=joins)
            if earlier:
                series.extend(project, earlier, account, added, intake.account.rejections)
                import_records.remove(self._import_id)
            else:
                ended = {"status": "done", "preview": None} | ({"series": None} if is_apart else {})
                import_records.change(owner, account=account, added=added, **ended)
                kinds = ("posts", "items", "votes", "gold")
                counts = ", ".join(f"{account[kind]:,} {kind}" for kind in kinds)
                audit.record(project, actor, "import", f"Imported {self._name}: {counts}.")
            declared.publish(project, declaration)
            if intake.account.predictions:
                models.outdate(project)
            on_publish()
        self._holdings.drop_merged(owner, number)
        return owner

    def update_earlier_posts(self) -> None:
        """These changes show at once, so they follow publishing. Importing the file again completes them."""
        project, texts = self._project, self.intake.late_texts.by_post
        self._write_waiting_pairs(with_new_items=False)
        post_cells.change(project, self._repeated.fills)
        if texts:
            if import_records.names_targets(self.intake.account.as_json()):
                import_records.spare_from_aliases(project, np.array(list(texts)) + self._base)
            additions.write_texts(project, texts, self._target_ids)
            # The gold is as before, but a model that was trained without its texts knows nothing.
            models.outdate(project)
        if len(self._waiting_pairs) or texts:
            column_cache.outdate(project)
        if texts or self._repeated.fills:
            with writing():
                projects.touch(project)
