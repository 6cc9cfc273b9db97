"""What annotators are told: Markdown, and examples for each label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from markupsafe import Markup
from sqlalchemy import select

from labeling.errors import InputError
from labeling.questions import Question
from webapp.db.database import db, writing
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Guidelines, Project
from webapp.projects import audit, projects, questions

MAX_LENGTH = 50_000


@dataclass(frozen=True)
class Guide:
    html: Markup
    examples: list[tuple[str, list[str]]]  # under their headings


def current(project: Project) -> Guidelines | None:
    query = select(Guidelines).filter_by(project_id=project.id, version=project.guidelines_version)
    return db.session.scalar(query)


@lru_cache(maxsize=32)
def _render(markdown: str) -> Markup:
    from markdown_it import MarkdownIt

    # This preset keeps HTML as text. A picture would make every annotator's browser contact another site.
    parser = MarkdownIt("js-default", {"breaks": True}).disable("image")
    tokens = parser.parse(markdown)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h2" if token.tag in ("h1", "h2") else "h3"  # the page has its own h1
        token.attrs.pop("style", None)  # column alignment, which the content security policy forbids
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def _tidy(project: Project, markdown: str, examples: Sequence[Sequence[str]]) -> tuple[str, list[list[str]]]:
    if len(markdown) + sum(len(text) for texts in examples for text in texts) > MAX_LENGTH:
        raise InputError(f"Guidelines and examples may be {MAX_LENGTH:,} characters long in all.")
    given = [[text.strip() for text in texts if text.strip()] for texts in examples]
    count = len(project.variable.question.choices)
    return markdown.replace("\r\n", "\n").strip(), (given + [[]] * count)[:count]


def _key(project: Project) -> str:
    return str(project.variable.question.numbers[0])


def preview(project: Project, markdown: str, examples: Sequence[Sequence[str]]) -> Guide:
    markdown, tidy = _tidy(project, markdown, examples)
    question, alone = project.variable.question, len(project.codebook.questions) == 1
    headings = [label.title if alone else f"{question.heading} · {label.title}" for label in question.choices]
    return Guide(_render(markdown) if markdown else Markup(), list(zip(headings, tidy, strict=True)))


def source(project: Project) -> tuple[str, list[list[str]]]:
    """The text, and examples for each label of the question that the project stands for."""
    return _source_in(current(project), project)


def _source_in(live: Guidelines | None, project: Project) -> tuple[str, list[list[str]]]:
    if live is None:
        return _tidy(project, "", [])
    return _tidy(project, live.markdown, live.examples.get(_key(project), []))


def published(project: Project) -> Guide:
    """With the examples of every question."""
    each = [questions.about(project, *question.numbers) for question in project.codebook.questions]
    live = current(project)
    guides = [preview(own, *_source_in(live, own)) for own in each]
    return Guide(guides[0].html, [examples for guide in guides for examples in guide.examples])


def publish(
    project: Project, actor: Member | None, markdown: str, examples: Sequence[Sequence[str]] = ()
) -> None:
    """The other questions keep their examples."""
    markdown, tidy = _tidy(project, markdown, examples)
    if (markdown, tidy) == source(project):
        return
    with writing():
        projects.touch(project)
        kept = (live.examples if (live := current(project)) else {}) | {_key(project): tidy}
        _add_version(project, actor, markdown, kept)


def keep_examples_of(project: Project, actor: Member | None, staying: Iterable[Question]) -> None:
    """Call it while changing the questions, since a new one may get a removed one's number."""
    if live := current(project):
        keys = {str(question.numbers[0]) for question in staying}
        if any(any(texts) for key, texts in live.examples.items() if key not in keys):
            kept = {key: texts for key, texts in live.examples.items() if key in keys}
            _add_version(project, actor, live.markdown, kept)


def _add_version(project: Project, actor: Member | None, markdown: str, examples: dict[str, Any]) -> None:
    project.guidelines_version += 1
    version = project.guidelines_version
    db.session.add(Guidelines(project_id=project.id, version=version, markdown=markdown, examples=examples))
    audit.record(project, actor, "settings", f"Published version {version} of the guidelines.")
