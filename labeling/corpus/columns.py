"""Decide which column plays which role: as named, as the format defines, or as is obvious."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from statistics import fmean

from labeling.corpus.column_names import USUAL_NAMES, plain_heading
from labeling.corpus.dates import parse_time
from labeling.corpus.options import COLUMN_ROLES, Options
from labeling.corpus.rows import Table
from labeling.errors import InputError
from labeling.names import plain_letters

_SAMPLE = 200
_SOME_WORDS, _PROSE_WORDS = 2, 4
_REMARK = re.compile(r"comm?ent|not[ae]|remark|reason|observa|opmerking")
_NOT_THE_POST = re.compile(r"user|author|source|location|date|time|quot|parent|label")
_NOT_A_POST_TIME = re.compile(r"user|author|account|birth|join|collect|retriev|updat|vot|annot|label")
_DATE_WORD = re.compile(r"(?<![a-z])(date|fecha|datum)(?![a-z])|^data$")
_NUMBER = re.compile(r"[\d.eE+]+")


@dataclass
class Columns:
    roles: dict[str, str]
    annotators: list[str]
    time_is_guessed: bool = False

    def get(self, role: str) -> str | None:
        return self.roles.get(role)

    @property
    def has_labels(self) -> bool:
        return bool(self.annotators or self.get("label") or self.get("gold"))


def find_columns(table: Table, options: Options) -> Columns:
    """The roles that have a column. `check_columns` says whether they are enough."""
    roles = {role: name for role, name in table.roles.items() if not name or name in table.columns}
    for role in COLUMN_ROLES:
        if (name := getattr(options, role)) is not None:
            roles[role] = name and _named(table, name)
    annotators = [name for pattern in options.annotator_columns for name in _matching(table, pattern)]
    if options.label == "" and not options.annotator:
        roles.pop("annotator", None)
    taken = {*roles.values(), *annotators}
    free = {plain_heading(name): name for name in reversed(table.columns) if name not in taken}
    for role, usual in USUAL_NAMES.items():
        found = [free[name] for name in usual if name in free]
        if role not in roles and (found := [name for name in found if _suits(role, _sample(table, name))]):
            # Of `id` and an empty `tweet_id`, the one with values is meant.
            roles[role] = next((name for name in found if _sample(table, name)), found[0])
    rest = [name for name in table.columns if name not in {*roles.values(), *annotators}]
    if "text" not in roles and (text := _called_text(table, rest) or _prose_column(table, rest)):
        roles["text"] = text
    if options.text is None and roles.get("id") and "text" not in table.roles and _is_remark(table, roles):
        del roles["text"]
    dated = [] if "time" in roles else [name for name in rest if _is_dated(table, name)]
    if len(dated) == 1:
        roles["time"] = dated[0]
    used = {role: name for role, name in roles.items() if name}
    return Columns(used, list(dict.fromkeys(annotators)), time_is_guessed=len(dated) == 1)


def check_columns(table: Table, columns: Columns, options: Options) -> None:
    name = table.source.name
    if columns.get("annotator") and not columns.get("label"):
        raise InputError(f"Votes need a label column too (--label). {_listing(table)}")
    if not columns.get("text") and not (columns.get("id") and columns.has_labels):
        raise InputError(
            f"No column of {name} looks like the text. Name it (--text), or for labels without text name "
            f"the id and label columns (--id, --label). {_listing(table)}"
        )
    if options.language and not columns.get("language"):
        raise InputError(f'{name} has no "lang" or "language" column, so it cannot be filtered by language.')
    if options.sentences and columns.has_labels:
        raise InputError(
            "A whole text's label does not hold for each sentence. Import labels without splitting."
        )
    if options.random_sample and not columns.has_labels:
        raise InputError("A random sample is made of labelled rows. Name their column (--label).")


def check_textless(table: Table, columns: Columns, options: Options) -> None:
    """Ids stand in for texts only where no column could be the text, or the user said that none is."""
    used = {*columns.roles.values(), *columns.annotators}
    for name in table.columns if options.text is None else ():
        if name not in used and not _is_sparse(table, name) and _words(_sample(table, name)) >= _SOME_WORDS:
            raise InputError(
                f'Is "{name}" the text of {table.source.name}? Name the text\'s column (--text), or say that '
                f'there is none (--text ""). {_listing(table)}'
            )


def _listing(table: Table) -> str:
    names = [name[:40] for name in table.columns]
    return f"Its columns are: {', '.join(names[:40])}{' and more' if len(names) > 40 else ''}."


def _named(table: Table, name: str) -> str:
    if name in table.columns:
        return name
    for column in table.columns:
        if plain_heading(column) == plain_heading(name) != "":
            return column
    # A platform's fields are renamed on reading, so `full_text` or `created_at` mean what they became.
    for role, column in table.roles.items():
        if column == role and column in table.columns and plain_heading(name) in USUAL_NAMES.get(role, ()):
            return column
    raise InputError(f'{table.source.name} has no column "{name}". {_listing(table)}')


def _matching(table: Table, pattern: str) -> list[str]:
    found = [name for name in table.columns if "*" in pattern and fnmatchcase(name.lower(), pattern.lower())]
    return found or [_named(table, pattern)]


def _sample(table: Table, name: str) -> list[str]:
    return [cell.strip() for cell in table.head.column(name)[:_SAMPLE] if cell.strip()]


def _suits(role: str, cells: Sequence[str]) -> bool:
    """A column called `tweet` may hold ids, one called `item` texts, and one called `time` clock times."""
    if not cells:
        return True
    if role == "text":
        return len(cells) < 5 or not all(map(_NUMBER.fullmatch, cells))
    if role == "id":
        return _words(cells) < _PROSE_WORDS
    return role != "time" or any(parse_time(cell, order) for cell in cells for order in (None, "day-first"))


def _words(cells: Sequence[str]) -> float:
    return fmean(sum(word[0].isalpha() for word in cell.split()) for cell in cells) if cells else 0


def _is_sparse(table: Table, name: str) -> bool:
    return 2 * len(_sample(table, name)) < min(len(table.head), _SAMPLE)


def _is_remark(table: Table, roles: dict[str, str]) -> bool:
    """Beside ids and labels, a mostly empty `comment` is the annotator's and not the tweet."""
    text = roles.get("text", "")
    return bool(roles.get("label")) and bool(_REMARK.search(plain_heading(text))) and _is_sparse(table, text)


def _called_text(table: Table, names: Sequence[str]) -> str | None:
    """The one column of words with a name such as `Texto del tuit` or `clean_text`."""
    found = [
        name
        for name in names
        if any(plain_heading(word) in USUAL_NAMES["text"] for word in re.split(r"[\W_]+", name))
        and not _NOT_THE_POST.search(name.lower())
        and _words(_sample(table, name)) >= _SOME_WORDS
    ]
    return found[0] if len(found) == 1 and _prose_column(table, names) in (None, found[0]) else None


def _prose_column(table: Table, names: Sequence[str]) -> str | None:
    """The one column that is clearly wordier than all others."""
    ranked = sorted(((_words(_sample(table, name)), name) for name in names), reverse=True)
    if not ranked or ranked[0][0] < _PROSE_WORDS or (ranked[1:] and ranked[1][0] * 2 > ranked[0][0]):
        return None
    return ranked[0][1]


def _is_dated(table: Table, name: str) -> bool:
    cells = _sample(table, name)[:20]
    if not cells or _NOT_A_POST_TIME.search(name.lower()):
        return False
    # Most numbers could be Excel's days or Unix times, so they take a name that says so.
    says_date = bool(_DATE_WORD.search(plain_letters(name)))
    return all(
        (says_date or not cell.replace(".", "", 1).isdigit())
        and len(cell) < 40
        and _words([cell]) < _PROSE_WORDS
        and (parse_time(cell) or parse_time(cell, "day-first"))
        for cell in cells
    )
