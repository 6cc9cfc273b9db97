"""The language of the annotators' pages.

Catalogues are read straight from their .po files, so there is nothing to compile. Use cases raise their
messages in English, and pages look them up here.
"""

from functools import cache
from pathlib import Path
from typing import Any

from flask import Flask, g, request, session
from flask_login import current_user

from webapp.accounts.accounts import LANGUAGES

CATALOGUES = Path(__file__).parents[1] / "translations"
# Other pages stay English throughout, rather than mix two languages.
_TRANSLATED_AREAS = {"account", "home", "join", "label", "practice"}
_ENGLISH_PAGES = {"home.new", "practice.choose"}


@cache
def catalogue(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    from babel.messages.pofile import read_po

    with (CATALOGUES / f"{language}.po").open("rb") as file:
        return {str(entry.id): str(entry.string) for entry in read_po(file) if entry.id and entry.string}


def current() -> str:
    in_english = request.blueprint not in _TRANSLATED_AREAS or request.endpoint in _ENGLISH_PAGES
    return g.get("language") or ("en" if in_english else _preferred())


def of_message(message: str) -> str:
    """The language for a page that shows only this message, whatever its area."""
    return _preferred() if message in catalogue(_preferred()) else "en"


def _preferred() -> str:
    chosen = getattr(current_user, "locale", None) or session.get("language")
    wanted = [chosen, *(tag.partition("-")[0].lower() for tag in request.accept_languages.values())]
    return next((language for language in wanted if language in LANGUAGES), "en")


def translate(text: str) -> str:
    return catalogue(current()).get(text, text)


@cache
def tweet_languages() -> dict[str, str]:
    """Every language with a two-letter code, by its English name, the best supported first."""
    from babel import Locale

    names = {code: name for code, name in Locale("en").languages.items() if len(code) == 2}
    return dict(sorted(names.items(), key=lambda entry: (entry[0] not in LANGUAGES, entry[1])))


def install(app: Flask) -> None:
    environment: Any = app.jinja_env
    environment.add_extension("jinja2.ext.i18n")
    environment.install_gettext_callables(translate, None, newstyle=True)
    # Unlike `_()`, the filter escapes its result, so it is safe on text that somebody typed.
    environment.filters["translated"] = translate
    environment.globals.update(page_language=current, languages=LANGUAGES)
