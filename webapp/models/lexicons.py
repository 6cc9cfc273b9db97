"""A project's own lexicon, and the frequent words that it lacks."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np

from labeling.assignment import random_keys
from labeling.errors import InputError
from training.text import lexicon_files
from webapp.db import summaries
from webapp.db.database import writing
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Project
from webapp.models import models
from webapp.models.queries import training_data
from webapp.projects import audit
from webapp.runner import execution, job_queue

MAX_FILE_BYTES = 20 << 20
_UNKNOWN = "unknown-words"
_ITEMS_READ = 50_000
_WORDS_KEPT = 1000


def upload(project: Project, actor: Member | None, file: IO[bytes], name: str, replace: bool) -> int:
    with TemporaryDirectory(prefix="tagvote-") as folder:
        path = Path(folder) / "lexicon"
        path.write_bytes(file.read())
        return add(project, actor, lexicon_files.read_lexicon(path, name), replace)


def extend(project: Project, actor: Member | None, scores: Any) -> int:
    """Add words with their scores. A score of 0 marks a word as known and neutral."""
    if not isinstance(scores, dict) or not scores:
        raise InputError("Give at least one word a score.")
    entries: dict[str, float] = {}
    for word, score in scores.items():
        if not word.isprintable():
            raise InputError("A word must be printable text.")
        entries |= lexicon_files.parse_lexicon([f"{word}\t{score}"], f"The entry “{word[:40]}”")
    return add(project, actor, entries)


def add(project: Project, actor: Member | None, entries: dict[str, float], replace: bool = False) -> int:
    """Returns the lexicon's new size. Models that exist keep the lexicon that they were trained with."""
    with writing():
        lexicon = entries if replace else models.lexicon_of(project, for_update=True) | entries
        if len(lexicon) > lexicon_files.MAX_ENTRIES:
            raise InputError(f"A lexicon can have at most {lexicon_files.MAX_ENTRIES:,} entries.")
        models.change_settings(project, lexicon=lexicon)
        audit.record(project, actor, "model", f"Changed the lexicon, which now has {len(lexicon):,} entries.")
    if replace or len(entries) > _WORDS_KEPT // 10:
        execution.request("unknown-words", project)
    return len(lexicon)


def unknown_words(project: Project, lexicon: dict[str, float]) -> tuple[list[dict[str, Any]], int | None]:
    """The stored list, and the job that is making a newer one, if any."""
    stored = summaries.get(project, _UNKNOWN)
    running = next((job.id for job in job_queue.active(project.id, "unknown-words")), None)
    if running is None and (stored is None or stored.stamp != training_data.corpus_state(project)):
        running = execution.request("unknown-words", project)
    return [entry for entry in (stored.data if stored else []) if entry["word"] not in lexicon], running


def find_unknown_words(project: Project) -> None:
    from training.text.languages import unaccented_stop_words
    from training.text.lexicon import Scorer
    from training.text.tokens import LINK, tokenize

    stamp = training_data.corpus_state(project)
    item_ids = training_data.live_ids(project)
    texts = training_data.items(np.sort(item_ids[np.argsort(random_keys(item_ids, 0))[:_ITEMS_READ]]))["text"]
    tokens = tokenize(texts)
    scorer = Scorer(models.lexicon_of(project), project.language)
    names = [alias for name, aliases in training_data.targets(project).items() for alias in (name, *aliases)]
    dull = {*unaccented_stop_words(project.language), *tokenize(names).words, LINK}
    _, first, counts = np.unique(tokens.word, return_index=True, return_counts=True)
    words = tokens.words[tokens.word[first]]
    examples = dict(zip(words, tokens.row[first].tolist(), strict=True))
    unknown = np.isnan(scorer.word_scores(words))
    frequent = Counter(
        {
            word: count
            for word, count in zip(words[unknown], counts[unknown].tolist(), strict=True)
            if len(word) > 2 and word.isalpha() and word not in dull
        }
    )
    found = [
        {"word": word, "count": count, "example": texts[examples[word]][:280]}
        for word, count in frequent.most_common(_WORDS_KEPT)
    ]
    summaries.put(project, _UNKNOWN, found, stamp)
