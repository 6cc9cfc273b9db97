"""What saving a target would change. In a large corpus, counts are scaled up from a sample."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from labeling.corpus.targets import Matcher, Target
from webapp.corpus import corpus
from webapp.db.tables.projects import Project
from webapp.targets import queries, targets

SAMPLED_ITEMS = 10_000
_EXAMPLES = 5


def preview(
    project: Project,
    name: str,
    aliases: str | Iterable[str] | None = None,
    was: str | None = None,
    only_new: bool = False,
) -> dict[str, Any]:
    """Takes what `targets.save` takes, and refuses what it refuses."""
    before, wanted = targets.planned(project, name, aliases, was, only_new)
    sampled, step = queries.sample(project, SAMPLED_ITEMS)
    by_column = targets.named_by_column(project, np.array([row.id for row in sampled], np.int64))
    rows = [row for row, spared in zip(sampled, by_column, strict=True) if not spared and not row.retired]
    text_of = {row.fingerprint: row.text for row in rows}
    texts = list(text_of.values())
    each = [Target(wanted.name), *(Target("", (alias,)) for alias in wanted.aliases)]
    found = Matcher([*each, *corpus.as_aliases([before] if before else [])]).match(texts)
    by_alias, earlier = found[:, : len(each)], found[:, len(each) :].any(axis=1)
    now = np.asarray(by_alias.any(axis=1))
    matches, own = dict(zip(text_of, now.tolist(), strict=True)), before.id if before else -1
    # A match takes the place of an item without a target, and an item of this target needs one.
    retiring = [
        row for row in rows if row.labelled and row.target_id == (None if matches[row.fingerprint] else own)
    ]

    def part(chosen: Any) -> dict[str, Any]:
        examples = [texts[at] for at in np.flatnonzero(chosen)[:_EXAMPLES]]
        return {"count": int(chosen.sum()) * step, "examples": examples}

    counts = zip((wanted.name, *wanted.aliases), by_alias.sum(axis=0).tolist(), strict=True)
    return {
        "texts": len(texts) * step,
        "estimated": step > 1,
        "named_by_column": int(by_column.sum()) * step,
        "matches": int(now.sum()) * step,
        "aliases": [{"alias": alias, "matches": count * step} for alias, count in counts],
        "gained": part(now & ~earlier),
        "lost": part(earlier & ~now),
        "labelled_to_retire": len(retiring) * step,
    }
