"""`tagvote serve` and `tagvote worker`."""

import gc

import click

from webapp.commands.base import tagvote
from webapp.settings import DEFAULT_PORT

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
    gc.disable()  # until the app is loaded
    from webapp import server

    server.serve(host, port, processes=processes, with_worker=not no_worker)


@tagvote.command()
def worker() -> None:
    """Run a job worker alone."""
    from webapp import server

    server.work_alone()
