"""Brings the drawn posts into the project, by the ordinary import."""

import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from sqlalchemy import insert, select

from labeling.corpus import limits
from labeling.corpus.options import Options
from labeling.corpus.targets import Target as Aliases
from labeling.corpus.targets import which_target
from labeling.errors import InputError
from training.archives import pack, unpack
from training.cluster.parts import Part
from training.folders import drawing
from training.folders.ledgers import Books, Shelf
from training.folders.reading import Reading, import_options
from training.folders.scanning import Runner, task_of
from webapp.attaching import attachments
from webapp.corpus import corpus, working_part
from webapp.db import blobs
from webapp.db.database import db, writing
from webapp.db.scanning import scan
from webapp.db.tables.attaching import Attachment
from webapp.db.tables.corpus import Item, Post, Target
from webapp.db.tables.projects import Project
from webapp.imports import adding
from webapp.projects import seeds
from webapp.runner import execution
from webapp.runner.registry import Progress
from webapp.sampling import stream

MAX_POSTS = 3_000_000
# A working part has up to about this many posts for each of its texts.
_POSTS_A_TEXT = 3
_FILE_ROWS = 50_000
_DRAWN = "drawn.npz"


def draw(
    project: Project, attachment: Attachment, books: Books, run: Runner
) -> tuple[drawing.Drawn, dict[str, Any]]:
    before = attachment.draw if attachment.draw.get("size") == attachment.size else {}
    rates = _rates(attachment, books)
    first_posts = select(Item.id, Item.post_id, Item.fingerprint)
    _, posts, texts = scan(
        first_posts.where(Item.id <= project.last_item_id, Item.post_id > 0), project.id_base
    )
    certain = np.unique(texts[~working_part.from_folder(project, posts)])
    # It is kept, since another seed would draw other texts than those that people have labelled.
    seed, found = attachment.draw.get("seed", seeds.of(project)), []
    work = drawing.Draw(rates, seed, certain, before.get("most_copies", drawing.MOST_COPIES))
    for _, part in run(work, books):
        found.append(part)
        if sum(len(each.text) for each in found) > MAX_POSTS + len(certain):
            break
    drawn = drawing.joined(found)
    most = before.get("most_copies") or drawn.copies_within(_POSTS_A_TEXT * attachment.size + len(certain))
    drawn = drawn.with_copies(most)
    if (
        len(drawn.text) > MAX_POSTS + len(certain)
        or (~np.isin(drawn.post, post_hashes(project)[1])).sum() > MAX_POSTS
    ):
        raise InputError(
            f"The folder would now bring over {MAX_POSTS:,} posts into the project. "
            "Ask for fewer texts to label from (--size), which sets the chances anew."
        )
    facts = {"size": attachment.size, "rate": rates.rates[-1], "rates": list(rates), "most_copies": most}
    facts["rows"] = books.account["rows"]
    return drawn, facts | {
        "seed": seed,
        "texts": len(drawn.text),
        "thinned": int((drawn.copies > most).sum()),
    }


def _rates(attachment: Attachment, books: Books) -> drawing.Rates:
    """A larger size keeps every text that was drawn. A smaller one starts anew."""
    now = attachment.size, books.about_how_many_texts(), int(books.hours.max())
    anew, earlier = drawing.Rates([]).grown(*now), drawing.Rates(*attachment.draw.get("rates", [[]]))
    if not earlier.rates or attachment.size < attachment.draw["size"]:
        return anew
    if attachment.size > attachment.draw["size"]:
        earlier = earlier._replace(rates=[max(each, anew.rates[0]) for each in earlier.rates])
    return earlier.grown(*now)


def post_hashes(project: Project) -> np.ndarray:
    """The ids of the project's posts, and their hashes."""
    query = select(Post.id, Post.fingerprint).where(Post.id <= project.last_post_id)
    return np.array(scan(query, project.id_base))


def bring_in(
    project: Project,
    drawn: drawing.Drawn,
    facts: dict[str, Any],
    books: Books,
    fetched: Iterator[pa.Table],
    progress: Progress,
) -> None:
    """Only the import itself holds up the other jobs that change the corpus."""
    with TemporaryDirectory() as folder:
        waiting: list[pa.Table] = []
        for number, table in enumerate(fetched):
            waiting.append(table)
            if sum(map(len, waiting)) >= _FILE_ROWS:
                _write(waiting, Path(folder, f"{number:09}.parquet"))
        _write(waiting, Path(folder, "last.parquet"))
        text = np.cumsum(drawn.rank == 0) - 1
        copies = drawn.copies / np.bincount(text, minlength=len(drawn.text))
        by_post = {"post": drawn.post, "texts": 1 / drawn.chance[text], "copies": copies[text]}
        Path(folder, _DRAWN).write_bytes(pack(by_post))
        is_named = any("target" in layout["columns"] for layout in books.layouts.values())
        named = list(books.targets) if is_named else None
        execution.run_now(
            attachments.DRAW, project, progress, folder=folder, facts=facts, named_targets=named
        )


def fetch(
    project: Project, drawn: drawing.Drawn, shelf: Shelf, parts: Sequence[Part], reading: Reading, run: Runner
) -> Iterator[pa.Table]:
    """The drawn posts that the project lacks, in the files' order."""
    new = np.flatnonzero(~np.isin(drawn.post, post_hashes(project)[1]))
    new = new[np.lexsort((drawn.row[new], drawn.part[new]))]
    numbers, starts = np.unique(drawn.part[new], return_index=True)
    by_part = zip(numbers, np.split(drawn.row[new], starts[1:]), strict=False)
    tasks = (task_of(shelf, parts[number], rows) for number, rows in by_part)
    return (table for _, table in run(reading.fetch, tasks))


def _write(tables: list[pa.Table], path: Path) -> None:
    if tables:
        # Plain, or much copied posts would look like a file that is made to fill the memory.
        pq.write_table(pa.concat_tables(tables, promote_options="default"), path, use_dictionary=False)
        tables.clear()


def publish(
    project: Project, progress: Progress, folder: str, facts: dict[str, Any], named_targets: list[str] | None
) -> None:
    """The job's work. Until the last step, the new posts count in no estimate."""
    before = attachments.get(project)
    options, earlier = Options.from_json(before.options), before.draw
    drawn = unpack(Path(folder, _DRAWN).read_bytes())
    _add_targets(project, named_targets or ())
    if files := sorted(Path(folder).glob("*.parquet")):
        adding.add(
            project, files, working_part.SERIES, import_options(options, named_targets is not None), progress
        )
    db.session.refresh(project)
    ids, hashes = post_hashes(project)
    _, ours, theirs = np.intersect1d(hashes, drawn["post"], return_indices=True)
    by_number = {name: np.zeros(corpus.post_slots(project)) for name in ("texts", "copies")}
    for name, values in by_number.items():
        values[ids[ours] - project.id_base] = drawn[name][theirs]
    name = f"{attachments.BLOBS}draw-{secrets.token_hex(8)}"
    blobs.put(project.id, name, pack(by_number, compressed=True))
    attachments.change(project, draw=facts | {"blob": name, "posts": len(ours)})
    attachments.tidy(project, earlier)
    stream.line_up(project)


def _add_targets(project: Project, names: Sequence[str]) -> None:
    """A target column may name one so rarely that no drawn post does."""
    known, new = corpus.as_aliases(corpus.targets(project)), []
    for name in names:
        if which_target(name, known) is None:
            known.append(Aliases(name))
            new.append({"project_id": project.id, "name": name})
        if len(known) > limits.MAX_TARGETS:
            raise InputError(
                f"A project can have {limits.MAX_TARGETS} targets, and the target column has more."
            )
    if new:
        with writing(keep_loaded=True):
            db.session.execute(insert(Target), new)
