"""What commands share: the group, opening the data, progress on standard error, and clear failures."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from labeling.errors import InputError

if TYPE_CHECKING:
    from webapp.store.tables.projects import Project

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(f"{error.filename or 'System'}: {error.strerror or error}.") from None
        except Exception as error:
            from sqlalchemy.exc import DatabaseError, OperationalError

            if type(error) is not DatabaseError and not isinstance(error, OperationalError):
                raise
            raise click.ClickException(f"The database refused: {str(error.orig).splitlines()[0]}") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tagvote")
def tagvote() -> None:
    """Label political tweets, train classifiers and estimate voting intention.

    Data lives in the folder TAGVOTE_DATA (./tagvote-data unless set), or in the PostgreSQL database at
    TAGVOTE_DATABASE_URL.
    """


@contextmanager
def opened_data() -> Iterator[None]:
    from webapp.installation import close_installation, open_installation

    app = open_installation()
    try:
        with app.app_context():
            yield
    finally:
        close_installation(app)


@contextmanager
def opened_project(name: str) -> Iterator["Project"]:
    with opened_data():
        from webapp.store import projects

        yield projects.named(name)


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """A bar on a terminal; elsewhere a line for each tenth of the way."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Starting", total=1)
            yield lambda fraction, message: bar.update(task, completed=fraction, description=escape(message))
        return
    shown = set()

    def line(fraction: float, message: str) -> None:
        if (tenth := int(fraction * 10)) not in shown:
            shown.add(tenth)
            click.echo(f"{fraction:4.0%} {message}", err=True)

    yield line


def print_json(result: Any) -> None:
    import orjson

    click.echo(orjson.dumps(result, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY))
