"""Opens an installation's data for commands and jobs. `webapp.web.app` adds the web on top."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flask import Flask

from webapp import scratch
from webapp.config import Settings
from webapp.db import database, erasing, schema

_PACKAGE = Path(__file__).parent
# The wheel carries these inside the package; a checkout has them beside it.
ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent


def open_installation(settings: Settings | None = None) -> Flask:
    app = Flask("webapp", template_folder=ASSETS / "templates", static_folder=ASSETS / "static")
    app.config["SETTINGS"] = settings or Settings.from_environment()
    database.connect(app)
    schema.all_tables()
    try:
        with app.app_context():
            schema.migrate()
    finally:
        close_installation(app)
    return app


def close_installation(app: Flask) -> None:
    """Drop every connection. The app makes new ones if it is used again, as it is after a fork."""
    with app.app_context():
        database.db.engine.dispose()


@contextmanager
def opened_installation(settings: Settings | None = None) -> Iterator[Flask]:
    """An app context for one piece of work, such as a command."""
    app = open_installation(settings)
    try:
        with app.app_context(), scratch.as_temporary_folder(app.config["SETTINGS"].data):
            yield app
            erasing.wipe()
    finally:
        close_installation(app)
