"""`tagvote backup` and `restore`."""

from pathlib import Path

import click

from webapp.commands.base import opened_data, progress_bar, tagvote


@tagvote.command()
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Write over OUT if it exists.")
def backup(out: Path, replace: bool) -> None:
    """Save everything to one file, while people go on labelling."""
    with opened_data(), progress_bar() as progress:
        from webapp.actions import backups

        backups.back_up(out, progress, replace)
    click.echo(f"Saved {out}.")


@tagvote.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Replace existing data, after saving it as a backup.")
def restore(file: Path, replace: bool) -> None:
    """Check a backup and load it, into SQLite or PostgreSQL."""
    with opened_data(), progress_bar() as progress:
        from webapp.actions import backups

        replaced = backups.restore(file, progress, replace)
    click.echo(f"Restored {file}. Restart any server or worker that uses this data.")
    if replaced:
        click.echo(f"What was here before is in {replaced}.")
