"""Tables that other tools, and Tagvote itself, write: recognised by their columns."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from labeling.corpus.platforms.post import decode_entities
from labeling.corpus.rows import Rows, Table
from labeling.export.formulas import unguard

_LABEL_STUDIO_OWN = {"annotation_id", "annotator", "created_at", "id", "lead_time", "updated_at", "agreement"}


def recognise(table: Table) -> Table:
    if table.roles:
        return table
    for layout in (_tagvote, _twarc, _minet, _label_studio, _doccano):
        if known := layout(table):
            return known
    return table


def _known(table: Table, name: str, change: Callable[[Rows], None] | None = None, **roles: str) -> Table:
    if change is None:
        known = replace(table, format=name, roles=roles)
        known.head = table.head
        return known

    def batches() -> Iterator[Rows]:
        for rows in table.batches():
            change(rows)
            yield rows

    return replace(table, format=name, roles=roles, batches=batches)


def _tagvote(table: Table) -> Table | None:
    def remove_guards(rows: Rows) -> None:
        rows.cells = {name: unguard(column) for name, column in rows.cells.items()}

    columns = table.columns
    change = remove_guards if table.format == "CSV" else None
    if columns == ["text", "label"] and table.source.start.startswith(b'\xef\xbb\xbf"text","label"'):
        return _known(table, table.format, change)
    if columns[:3] != ["id", "text", "target"] and columns[:2] != ["id", "target"]:
        return None
    if not {"best", "stream", "source"}.intersection(columns):
        return _known(table, table.format, change)
    roles = {"target": "target", "context": "context"}
    if "stream" in columns:
        roles |= {"time": "", "voted_at": "time", "ms": "ms", "stream": "stream", "excluded": "excluded"}
    return _known(table, "Tagvote export", change, **roles)


def _twarc(table: Table) -> Table | None:
    def unescape(rows: Rows) -> None:
        rows.cells["text"] = [decode_entities(text.replace("\\n", "\n")) for text in rows.column("text")]

    if not {"text", "conversation_id", "author.username"}.issubset(table.columns):
        return None
    roles = {"id": "id", "reply": "referenced_tweets.replied_to.id", "links": "entities.urls"}
    return _known(table, "twarc-csv", unescape, **roles)


def _minet(table: Table) -> Table | None:
    def unescape(rows: Rows) -> None:
        rows.cells["text"] = [decode_entities(text) for text in rows.column("text")]

    if not {"text", "timestamp_utc", "user_screen_name"}.issubset(table.columns):
        return None
    return _known(table, "minet", unescape, time="timestamp_utc", reply="to_tweetid")


def _label_studio(table: Table) -> Table | None:
    if not {"annotation_id", "annotator", "lead_time"}.issubset(table.columns):
        return None
    roles = {"annotator": "annotator", "time": "", "voted_at": "created_at", "seconds": "lead_time"}
    # The label's column is named after the question. Without a usual name, it has to be chosen.
    others = [name for name in table.columns if name not in _LABEL_STUDIO_OWN and name != "text"]
    usual = [name for name in ("label", "sentiment", "choice") if name in others]
    if usual or len(others) == 1:
        roles["label"] = (usual or others)[0]
    return _known(table, "Label Studio", None, **roles)


def _doccano(table: Table) -> Table | None:
    member = PurePosixPath(table.source.name).stem

    def add_annotator(rows: Rows) -> None:
        rows.cells["annotator"] = [member] * len(rows)

    if not {"id", "text", "label", "Comments"}.issubset(table.columns):
        return None
    # A file a member holds votes. A project with shared annotation has one file, `all`, which is gold.
    if member == "all":
        return _known(table, "doccano", label="label")
    return _known(table, "doccano", add_annotator, label="label", annotator="annotator")
