"""A series is one import that grows, so it is listed, taken back and excluded as one."""

import time
from collections import Counter
from typing import Any

from labeling.corpus import limits
from labeling.corpus.options import Options
from webapp.corpus import import_records
from webapp.db.tables.corpus import Import
from webapp.db.tables.projects import Project
from webapp.imports import rejections

_KEPT_LAYOUTS = 20


def continued_by(project: Project, record: Import, named_targets: bool) -> Import | None:
    """The import of its series that was read as this one was, unless that was taken back."""
    if not record.series:
        return None
    options = Options.from_json(record.options)
    for earlier in import_records.listed(project, series=record.series, status="done"):
        if Options.from_json(earlier.options) == options and earlier.added["named_targets"] == named_targets:
            return earlier
    return None


def extend(
    project: Project,
    series: Import,
    account: dict[str, Any],
    added: dict[str, Any],
    rejected: list[rejections.Row],
) -> None:
    """Call it in the transaction that publishes the addition."""
    for kind in ("posts", "items"):
        import_records.add_range(series.id, kind, *added[kind])
    if rejected:
        rows = rejections.read(project, series.id) + rejected
        rejections.save(project, series.id, rows[-limits.MAX_KEPT_REJECTIONS :])
    targets = series.added["targets"] + added["targets"]
    import_records.change(
        series.id,
        additions=series.additions + 1,
        account=_summed(series.account or {}, account),
        added=series.added | {"targets": targets, "stratum": added["stratum"], "at": time.time()},
    )


def _summed(before: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """Of files that were read alike only the last is named, and the notes are the last addition's."""
    counts = {name: before.get(name, 0) + count for name, count in new.items() if isinstance(count, int)}
    layouts = {(file["format"], str(file["columns"])): file for file in before["files"] + new["files"]}
    return counts | {
        "filters": dict(Counter(before["filters"]) + Counter(new["filters"])),
        "reasons": dict((Counter(before["reasons"]) + Counter(new["reasons"])).most_common(10)),
        "files": list(layouts.values())[:_KEPT_LAYOUTS],
        "notes": new["notes"],
    }
