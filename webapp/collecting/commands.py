"""`tagvote collect`."""

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from labeling.errors import InputError
from webapp.cli import json_option, opened_project, print_json, progress_bar, tagvote

if TYPE_CHECKING:
    from webapp.db.tables.collecting import Collector
    from webapp.db.tables.projects import Project

_SERVICES = ("bluesky", "mastodon")
_SHOWN_GAPS = 5


@tagvote.command()
@click.argument("name")
@click.argument("source", required=False, metavar="[bluesky|mastodon|FOLDER]")
@click.option("--keywords", metavar="WORDS", help="Also keep posts with one of these: vote,elecci*.")
@click.option(
    "--aliases/--no-aliases", default=None, help="Whether to keep posts that name a target, as by default."
)
@click.option("--everything", is_flag=True, default=None, help="Keep every post, whatever its words.")
@click.option(
    "--language", "languages", metavar="CODES", help="As in es,ca. Or any, or project, the default."
)
@click.option(
    "--server", metavar="ADDRESS", help="The Mastodon server, or another Jetstream than Bluesky's own."
)
@click.option("--hashtag", "hashtags", multiple=True, metavar="TAG", help="For Mastodon. Repeatable.")
@click.option(
    "--read",
    multiple=True,
    metavar="OPTION=VALUE",
    help="An import's option for the folder's files, as in text=body. Repeatable. '' clears them.",
)
@click.option("--pause", is_flag=True, help="Pause this source's collector, or all.")
@click.option("--resume", is_flag=True, help="Resume this source's collector, or all.")
@click.option("--remove", is_flag=True, help="Remove this source's collector. Its posts stay.")
@click.option("--foreground", is_flag=True, help="Collect here until Ctrl+C, with no server or worker.")
@click.option("--seconds", type=click.FloatRange(0), metavar="N", help="As --foreground, for this long.")
@json_option
def collect(
    name: str,
    source: str | None,
    pause: bool,
    resume: bool,
    remove: bool,
    foreground: bool,
    seconds: float | None,
    as_json: bool,
    server: str | None,
    **given: Any,
) -> None:
    """Collect posts as they appear. Without a source, list the project's collectors."""
    given = {key: value for key, value in given.items() if value not in (None, ())}
    foreground = foreground or seconds is not None
    if pause + resume + remove > 1 or (foreground and (pause or remove)):
        raise InputError("Give one of --pause, --resume and --remove. Only --resume goes with --foreground.")
    if given and (pause or resume or remove):
        raise InputError("Change a collector's settings without --pause, --resume or --remove.")
    if not source and (given or server or remove):
        raise InputError("Name the source: bluesky, mastodon or a folder.")
    with opened_project(name, while_archived=not (source or pause or resume or foreground)) as project:
        from webapp.collecting import collectors, overview

        if pause or resume or remove:
            for collector in _chosen(project, source, server):
                if resume:
                    collectors.resume(project, None, True, collector)
                else:
                    (collectors.pause if pause else collectors.remove)(project, None, collector)
        elif source:
            _save(project, source, server, **given)
        if foreground:
            _collect_here(project, math.inf if seconds is None else seconds)
        shown = overview.described(project)
        while not foreground and any(each["state"] == overview.STARTING for each in shown):
            time.sleep(0.1)
            shown = overview.described(project)
        if as_json:
            print_json(shown)
        else:
            _print(project, shown, stopped=foreground)
        if not foreground and any(each["state"] == overview.NO_WORKER for each in shown):
            click.echo(
                "No worker is running, so nothing is being collected. "
                "Start `tagvote serve` or `tagvote worker`, "
                f"or collect here: tagvote collect {name} --foreground",
                err=True,
            )


def _kind_and_path(source: str) -> tuple[str, str | None]:
    if source.lower() in _SERVICES:
        return source.lower(), None
    return "folder", str(Path(source).expanduser().absolute())


def _save(project: "Project", source: str, server: str | None, read: Any = None, **given: Any) -> None:
    from webapp.collecting import collectors

    kind, path = _kind_and_path(source)
    if path and not Path(path).is_dir():
        raise InputError(f"A source is bluesky, mastodon or a folder, and there is no folder {path}.")
    if "languages" in given:
        given["languages"] = [given["languages"]]
    options = read and collectors.parse_options(read)
    source = collectors.source_of(project, kind, server, path)
    for old in collectors.listed(project) if read and "" not in read else ():
        options = old.settings.get("options", {}) | options if old.source == source else options
    collectors.save(project, None, True, kind, server, path=path, options=options, **given)


def _chosen(project: "Project", source: str | None, server: str | None) -> list["Collector"]:
    from webapp.collecting import collectors

    found = collectors.listed(project)
    if source:
        kind, path = _kind_and_path(source)
        wanted = collectors.source_of(project, kind, server, path)
        found = [each for each in found if each.source == wanted]
    if not found:
        raise InputError(f"The project has no collector{f' of {source}' if source else ''}.")
    return found


def _collect_here(project: "Project", seconds: float) -> None:
    from webapp.collecting import foreground

    def report(shown: list[dict[str, Any]]) -> None:
        for each in shown:
            click.echo(f"{each['title']}: {each['trouble'] or _rates(each)} {_totals(each)}", err=True)

    click.echo("Collecting (Ctrl+C stops it).", err=True)
    foreground.collect(project, seconds, report)
    with progress_bar() as progress:
        foreground.catch_up(project, progress)
    click.echo("Stopped here. Any server or worker goes on collecting, unless you --pause it.", err=True)


def _rates(shown: dict[str, Any]) -> str:
    return "{posts_a_minute:,.0f} posts a minute, of {events_a_second:,.0f} events a second.".format(**shown)


def _totals(shown: dict[str, Any]) -> str:
    kept = "Kept {posts:,} posts of {events:,} events".format(**shown)
    return kept + ": {waiting:,} in the inbox, {deleted:,} deleted, {edited:,} edited.".format(**shown)


def _print(project: "Project", shown: list[dict[str, Any]], stopped: bool) -> None:
    from webapp.collecting import collectors, overview
    from webapp.corpus import gaps

    def when(seconds: float) -> str:
        return f"{gaps.on_clock(project, int(seconds)):%Y-%m-%d %H:%M}"

    if not shown:
        click.echo(f"No collectors. Add one: tagvote collect {project.name} bluesky|mastodon|FOLDER")
    for each in shown:
        is_idle = each["state"] in (overview.STARTING, overview.NO_WORKER)
        click.echo(
            f"{each['title']} ({each['source']}): {'stopped' if stopped and is_idle else each['state']}"
        )
        lines = [each["trouble"], overview.filter_in_words(each), _totals(each)]
        lines += ["It came from a backup. Start it with --resume."] * (each["state"] == collectors.RESTORED)
        lines += [_rates(each)] if each["state"] == overview.COLLECTING else []
        lines += [each["last_post_at"] and f"Last post: {when(each['last_post_at'])} ({project.time_zone})."]
        lines += [
            f"Gap from {when(gap['start'])} to {when(gap['end'])}: {gap['reason']}"
            for gap in each["gaps"][-_SHOWN_GAPS:]
        ]
        lines += (
            [f"Earlier gaps, which --json lists: {len(each['gaps']) - _SHOWN_GAPS:,}."]
            if each["gaps"][_SHOWN_GAPS:]
            else []
        )
        for line in filter(None, lines):
            click.echo(f"  {line}")
