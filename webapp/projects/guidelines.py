"""What annotators are told: Markdown, and examples for each label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from markupsafe import Markup
from sqlalchemy import select

from labeling.errors import InputError
from labeling.labels import Label
from webapp.db.database import db, writing
from webapp.db.tables.people import Member
from webapp.db.tables.projects import Guidelines, Project
from webapp.projects import audit, projects

MAX_LENGTH = 50_000


@dataclass(frozen=True)
class Guide:
    html: Markup
    examples: list[tuple[Label, list[str]]]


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
    count = len(project.label_list)
    return markdown.replace("\r\n", "\n").strip(), (given + [[]] * count)[:count]


def preview(project: Project, markdown: str, examples: Sequence[Sequence[str]]) -> Guide:
    markdown, tidy = _tidy(project, markdown, examples)
    html = _render(markdown) if markdown else Markup()
    return Guide(html, list(zip(project.labels, tidy, strict=True)))


def source(project: Project) -> tuple[str, list[list[str]]]:
    live = current(project)
    return _tidy(project, live.markdown, live.examples) if live else _tidy(project, "", [])


def published(project: Project) -> Guide:
    return preview(project, *source(project))


def publish(
    project: Project, actor: Member | None, markdown: str, examples: Sequence[Sequence[str]] = ()
) -> None:
    markdown, tidy = _tidy(project, markdown, examples)
    if (markdown, tidy) == source(project):
        return
    with writing():
        projects.touch(project)
        project.guidelines_version += 1
        version = project.guidelines_version
        db.session.add(Guidelines(project_id=project.id, version=version, markdown=markdown, examples=tidy))
        audit.record(project, actor, "settings", f"Published version {version} of the guidelines.")
