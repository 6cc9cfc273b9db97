"""`tagvote demo`."""

import subprocess
import sys

import click

from webapp.cli import opened_data, progress_bar, tagvote
from webapp.operations.commands import host_option, port_option


@tagvote.command()
@host_option
@port_option
@click.option("--no-server", is_flag=True, help="Only create the project, for trying the other commands.")
def demo(host: str, port: int, no_server: bool) -> None:
    """Serve a made-up election with simulated annotators, and print a link that signs you in."""
    if no_server:
        with opened_data(), progress_bar() as progress:
            from webapp.demo import building

            building.ensure(progress)
        return
    # Training loads libraries that the server's processes should not inherit.
    build = subprocess.run([sys.executable, "-m", "webapp", "demo", "--no-server"], check=False)
    if build.returncode:
        sys.exit(build.returncode)
    from webapp.accounts import account_links
    from webapp.address import base_url
    from webapp.demo.building import visitor
    from webapp.web import server

    def greeting() -> str:
        address = base_url() + account_links.sign_in_path(visitor())
        link = f"Open the demo with this one-time link:\n  {address}"
        setup = server.setup_greeting()
        return f"{link}\nFor projects of your own: {setup[0].lower()}{setup[1:]}" if setup else link

    server.serve(host, port, greeting=greeting)
