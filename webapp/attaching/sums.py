"""Has a folder added up, and stores the result for the estimates."""

import secrets
from collections import Counter
from typing import Any

import numpy as np
from sqlalchemy import func, select

from labeling.corpus.hashes import item_hashes
from labeling.corpus.targets import which_target
from labeling.names import Spellings, comparable
from training.archives import pack
from training.estimates.periods import PERIODS
from training.folders import adding_up
from training.folders.ledgers import CERTAIN, Books, as_times, code
from training.folders.scanning import Runner
from webapp.attaching import attachments, stored_sums
from webapp.attaching.drawing import post_hashes
from webapp.attaching.frozen_model import Frozen
from webapp.corpus import authorship, corpus, working_part
from webapp.db import blobs
from webapp.db.database import db
from webapp.db.tables.corpus import Post
from webapp.db.tables.projects import Project


def add_up(project: Project, books: Books, frozen: Frozen | None, run: Runner) -> dict[str, Any]:
    """Returns what describes the blobs that it has stored."""
    db.session.refresh(project)
    state, targets = attachments.corpus_of(project), corpus.targets(project)
    ids, fingerprints, places, _, _ = corpus.items(project, [target.id for target in targets])
    is_live = ~np.isin(ids, corpus.retired_ids(project, project.last_item_id))
    items, first = np.unique(item_hashes(fingerprints, places)[is_live], return_index=True)
    post_ids, posts = post_hashes(project)
    from_folder = working_part.from_folder(project, post_ids)
    authors = authorship.read(project)
    keys = [authors.key(each) for each in range(len(authors.ids))]
    regions, rare_regions = _commonest_regions(project, books)
    aliases = corpus.as_aliases(targets)
    target_of = {
        code(name): which_target(name, aliases) for name in (*books.targets, *(each.name for each in targets))
    }
    adding = adding_up.AddingUp(
        books.hours,
        [*PERIODS, *filter(None, [state["own_dates"]])],
        {code(comparable(name)): place for place, name in enumerate(regions)},
        {name: place for name, place in target_of.items() if place is not None},
        frozen.facts["labels"] if frozen else 0,
        items,
        np.unique(posts[~from_folder]),
        np.unique(stored_sums.author_hashes(keys)),
    )
    whole = adding_up.total(adding, (added for _, added in run(adding, books)))

    folder, numbers = (
        f"{attachments.BLOBS}sums-{secrets.token_hex(8)}/",
        ids[is_live][first] - project.id_base,
    )
    listed = whole.listed._replace(item=numbers[whole.listed.item], of_item=numbers[whole.listed.of_item])
    if frozen:
        _, ours, theirs = np.intersect1d(listed.item, frozen.trained, return_indices=True)
        listed.chances[ours] = np.rint(frozen.held_out[theirs] * CERTAIN)
        listed.guess[ours] = frozen.held_out[theirs].argmax(1)
    blobs.put(project.id, folder + stored_sums.LISTED, pack(listed._asdict(), compressed=True))
    author, target = np.divmod(whole.by_author[0], adding.n_targets)
    by_author = {"author": adding.authors[author], "target": target, "posts": whole.by_author[1]}
    blobs.put(project.id, folder + stored_sums.AUTHORS, pack(by_author, compressed=True))
    for table in whole.tables:
        arrays = adding_up.table_arrays(adding, whole, table)
        blobs.put(project.id, folder + stored_sums.table_name(*table), pack(arrays, compressed=True))
    dated = as_times(books.hours)
    dated = dated[~np.isnat(dated)]
    return whole.counts | {
        "blob": folder,
        "corpus": state,
        "model": frozen.facts if frozen else {},
        "periods": adding.periods,
        "targets": [target.id for target in targets],
        "regions": regions,
        "rare_regions": rare_regions,
        "has_hours": len(np.unique(dated - dated.astype("datetime64[D]"))) > 1,
    }


def _commonest_regions(project: Project, books: Books) -> tuple[list[str], int]:
    """In alphabetical order and the project's spelling, and how many others there are."""
    own = Post.id.between(corpus.first_id(project), project.last_post_id), Post.region != ""
    in_project = dict(
        db.session.execute(select(Post.region, func.count()).where(*own).group_by(Post.region)).all()
    )
    spellings, posts = Spellings(filter(None, in_project)), Counter[str]()
    for name, count in books.regions.most_common():
        posts[spellings.of(name)] += count
    posts |= Counter({spellings.of(name): count for name, count in in_project.items() if name})
    kept = sorted(name for name, _ in posts.most_common(stored_sums.MAX_REGIONS))
    return kept, len(posts) - len(kept)
