"""`tagvote serve`, `worker`, `backup` and `restore`."""

from pathlib import Path

import click

from webapp.cli import opened_data, progress_bar, tagvote
from webapp.config import DEFAULT_PORT

host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
port_option = click.option(
    "--port",
    default=DEFAULT_PORT,
    show_default=True,
    type=click.IntRange(0, 65535),
    help="0 picks a free one.",
)


@tagvote.command()
@host_option
@port_option
@click.option("--processes", default=2, show_default=True, type=click.IntRange(1, 64), help="Web processes.")
@click.option("--no-worker", is_flag=True, help="Leave jobs to `tagvote worker`.")
def serve(host: str, port: int, processes: int, no_worker: bool) -> None:
    """Run the web server and a job worker."""
    from webapp.web import server

    server.serve(host, port, processes=processes, with_worker=not no_worker)


@tagvote.command()
def worker() -> None:
    """Run a job worker alone."""
    from webapp.web import server

    server.work_alone()


@tagvote.command()
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Write over OUT if it exists.")
def backup(out: Path, replace: bool) -> None:
    """Save everything to one file, while people go on labelling."""
    with opened_data(), progress_bar() as progress:
        from webapp.operations import backups

        backups.back_up(out, progress, replace)
    click.echo(f"Saved {out}.")


@tagvote.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Replace existing data, after saving it as a backup.")
def restore(file: Path, replace: bool) -> None:
    """Check a backup and load it, into SQLite or PostgreSQL."""
    with opened_data(), progress_bar() as progress:
        from webapp.operations import backups

        replaced = backups.restore(file, progress, replace)
    click.echo(f"Restored {file}. Restart any server or worker that uses this data.")
    if replaced:
        click.echo(f"What was here before is in {replaced}.")
