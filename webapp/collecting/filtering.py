"""What a collector keeps. It follows the project's aliases and language, unless told otherwise."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from labeling.collecting.filters import Filter
from labeling.corpus.targets import parse_aliases
from labeling.errors import InputError
from webapp.corpus import corpus
from webapp.db.tables.projects import Project

ANY_LANGUAGE, PROJECTS_LANGUAGE = "any", "project"
MAX_LANGUAGES = 20
NO_WORDS = (
    "It has nothing to look for. Give the project targets, or give keywords (--keywords). "
    "To keep every post on the network, say so (--everything)."
)


@dataclass(frozen=True)
class Choices:
    keywords: list[str] = field(default_factory=list)
    aliases: bool = True
    everything: bool = False  # whatever its words
    languages: list[str] | None = None  # the project's unless given; any if empty

    def changed(
        self,
        keywords: str | Iterable[str] | None = None,
        aliases: bool | None = None,
        everything: bool | None = None,
        languages: Iterable[str] | None = None,
    ) -> "Choices":
        """What is None stays as it is. Giving keywords ends `everything`."""
        given: dict[str, Any] = {"aliases": aliases, "everything": everything}
        if keywords is not None:
            given["keywords"] = list(parse_aliases(keywords))
        if given.get("keywords"):
            if everything:
                raise InputError("Give keywords or keep every post, not both.")
            given["everything"] = False
        elif everything:
            given["keywords"] = []
        choices = replace(self, **{name: value for name, value in given.items() if value is not None})
        return choices if languages is None else replace(choices, languages=_languages(languages))

    def filter_in(self, project: Project, kind: str) -> Filter:
        targets = corpus.as_aliases(corpus.targets(project)) if self.aliases else []
        words = [*(each for target in targets for each in target.spellings), *self.keywords]
        words = [] if self.everything else list(dict.fromkeys(words))
        languages = [project.language] if self.languages is None else self.languages
        # Without words, a language would turn away every file that has no such column.
        if kind == "folder" and self.languages is None and not words:
            languages = []
        return Filter(tuple(words), tuple(languages))

    def is_firehose_by_accident(self, wanted: Filter, kind: str) -> bool:
        """Hashtags and files are a selection already."""
        return kind == "bluesky" and not wanted.words and not self.everything


def _languages(typed: Iterable[str]) -> list[str] | None:
    codes = list(dict.fromkeys(filter(None, re.split(r"[\s,;]+", " ".join(typed).lower()))))
    if codes in ([], [PROJECTS_LANGUAGE], [ANY_LANGUAGE]):
        return [] if codes == [ANY_LANGUAGE] else None
    if ANY_LANGUAGE in codes or len(codes) > MAX_LANGUAGES:
        raise InputError(f"Give up to {MAX_LANGUAGES} languages, or “{ANY_LANGUAGE}” alone.")
    return list(Filter(languages=tuple(codes)).languages)
