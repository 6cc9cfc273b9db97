"""Times every command, page and API call, on studies of several sizes.

Pages and GET calls are timed over HTTP in a server that has served them before: as the median of three once
background jobs have caught up, and then once just after a vote. Other calls are made once, and so are
commands, as whole processes. The tables leave out what is quick at every size.
"""

import argparse
import os
import re
import statistics
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
from flask import url_for

from benchmarks import studies
from benchmarks.changing_calls import POLLS, time_changes
from benchmarks.clicking import Clicker, print_table
from benchmarks.studies import PROJECT
from tests.support.chat_server import ChatServer
from tests.support.processes import Server, wait_for
from tests.support.site import Site
from webapp.accounts import identities, tokens
from webapp.db.database import db
from webapp.installation import close_installation, open_installation
from webapp.members import invitations, members
from webapp.projects import projects
from webapp.runner import job_queue

QUICK_MS = 100
MACHINE = "timed"
_PARTS = ("gold", "votes", "predictions", "counts", "import", "compare", "correlate")
# Downloads are timed as commands, and the attached folder with the changes. `home.start` only redirects,
# and the rest need a secret or an earlier step.
_LEFT_OUT = re.compile(
    r"static|account\.(enter|reset|setup)|join|home\.start|exports\.download"
    r"|api\.(export_file|show_attachment)"
)


def time_commands(study):
    folder = study.folder
    polls = folder / "polls.csv"
    polls.write_text(POLLS)
    lexicon = folder / "lexicon.csv"
    lexicon.write_text("lovely,1\ndreadful,-1\n")
    with studies.opened(study.settings) as project:
        item = project.id_base + 1
    commands = [
        ["--help"],
        ["token", PROJECT, "script"],
        ["invite", PROJECT],
        ["status", PROJECT],
        ["train", PROJECT],
        ["models", PROJECT],
        ["review", PROJECT],
        ["imports", PROJECT],
        ["collect", PROJECT],
        ["targets", PROJECT],
        ["suggest", PROJECT],
        ["drift", PROJECT],
        ["estimate", PROJECT, "--period", "week"],
        ["plan", PROJECT],
        ["goal", PROJECT],
        ["polls", "import", PROJECT, polls],
        ["polls", "compare", PROJECT],
        ["polls", "correlate", PROJECT],
        ["report", PROJECT, "-o", folder / "report.html"],
        *(
            ["export", PROJECT, kind, "-o", folder / "out.csv"]
            for kind in ("gold", "votes", "predictions", "counts")
        ),
        ["classify", PROJECT, folder / "tweets.csv", "-o", folder / "out.csv"],
        ["lexicon", PROJECT, lexicon],
        ["steer", PROJECT, "--toward", "month"],
        ["decide", PROJECT, item, "neutral"],
        ["discard", PROJECT, "m1"],
        ["backup", folder / "backup.zip", "--replace"],
    ]
    seconds = dict(study.seconds)
    for command in commands:
        name = " ".join(word for word in command[:3] if word in _PARTS or word is command[0])
        seconds[name] = studies.tagvote(study.settings, *command)
    with TemporaryDirectory() as empty:
        seconds["restore"] = studies.tagvote(studies.Settings(Path(empty)), "restore", folder / "backup.zip")
    return seconds


def _finished(http, url, reply):
    """The id of the job that this call started, once it is done."""
    reply.raise_for_status()
    address = f"{url}/api/v1/jobs/{reply.json()['id']}"
    job = wait_for(lambda: (job := http.get(address).json())["status"] not in job_queue.ACTIVE and job, 600)
    if job["status"] != "done":
        raise RuntimeError(f"{reply.url}: {job['message']}")
    return job["id"]


def make_fixtures(http, url, chat_url):
    """By endpoint, the arguments of the pages that show something which has to be made first."""
    api = f"{url}/api/v1/projects/{PROJECT}"
    scored = http.post(f"{api}/models/1/evaluate?label=label", data="text,label\nA lovely plan,positive\n")
    asked = http.post(f"{api}/predict", json={"model": MACHINE, "server": chat_url, "budget": 10})
    _finished(http, url, asked)
    return {
        "evaluations.result": {"job_id": _finished(http, url, scored)},
        "machines.source": {"name": MACHINE},
    }


def timed(get, address):
    """Milliseconds. The time of a refusal, or of the page that a redirect leads to, would mislead."""
    start = time.perf_counter()
    if (status := get(address).status_code) != 200:
        raise RuntimeError(f"{address} answered {status}, so it was not timed. Give it a fixture.")
    return 1000 * (time.perf_counter() - start)


def addresses(app, project, fixtures):
    member = identities.member_named(project, "m0")
    values = {"project": PROJECT, "member_id": member.id, "name": "time"}
    values["link_id"] = invitations.create_join_link(project, None).id
    for rule in app.url_map.iter_rules():
        if "GET" in rule.methods and not _LEFT_OUT.match(rule.endpoint):
            choices = dict(map(reversed, re.findall(r"<any\((\w+)[^)]*\):(\w+)>", rule.rule)))
            arguments = {name: choices.get(name) or values.get(name, 1) for name in rule.arguments}
            if rule.endpoint == "api.estimate_chart":
                arguments["name"] = "time.svg"
            with app.test_request_context():
                yield url_for(rule.endpoint, **arguments | fixtures.get(rule.endpoint, {}))
    yield f"/p/{PROJECT}/corpus?q=nosuchword"


def _name(path):
    return re.sub(r"/\d+", "/N", path).replace(f"/projects/{PROJECT}", "").replace(f"/p/{PROJECT}", "")


def time_requests(study, chat_url):
    app = open_installation(study.settings)
    with app.app_context(), Server(study.settings) as server, requests.Session() as http:
        project, site = projects.named(PROJECT), Site(app)
        boss = identities.member_at(
            members.membership_of(site.user(f"timer{time.time_ns()}", admin=True), PROJECT)
        )
        browser = site.client(boss)
        http.cookies.set("tagvote", browser.get_cookie("tagvote").value)
        http.headers["X-CSRFToken"] = browser.csrf
        http.headers["Authorization"] = f"Bearer {tokens.new_token(boss, 'timer')}"
        changed = identities.member_named(project, "m2").id, project.last_item_id
        paths = list(addresses(site.app, project, make_fixtures(http, server.url, chat_url)))
        clicker = Clicker(server.url, project, "clicker")

        def get(path):
            return timed(partial(http.get, allow_redirects=False), server.url + path)

        for path in paths:
            get(path)
        wait_for(lambda: time.sleep(3) or db.session.close() or not job_queue.active(), 600)
        unchanged = {_name(path): statistics.median(get(path) for _ in range(3)) for path in paths}
        after_vote = {}
        for path in paths:
            clicker.click()
            after_vote[_name(path)] = get(path)
        http.delete(f"{server.url}/api/v1/projects/{PROJECT}/sources/{MACHINE}").raise_for_status()
        answered, finished = time_changes(study, server.url, http, *changed, chat_url)
    close_installation(app)
    return unchanged, after_vote, answered, finished


def report(all_studies):
    sizes = [f"{study.items:,}" for study in all_studies]
    with ChatServer() as chat:
        os.environ["TAGVOTE_ENCODER"] = "off"
        os.environ["TAGVOTE_LLM_SERVER"] = chat.url
        os.environ["TAGVOTE_SOURCES"] = ",".join(str(study.folder / "watched") for study in all_studies)
        measured = [(time_commands(study), *time_requests(study, chat.url)) for study in all_studies]
    tables = {
        "Command, s": 0,
        "GET, nothing new, ms": QUICK_MS,
        "GET, just after a vote, ms": QUICK_MS,
        "Other calls, ms": QUICK_MS,
        "Their jobs, s": 0,
    }
    for (title, floor), by_size in zip(tables.items(), zip(*measured, strict=True), strict=True):
        columns = {name: [times[name] for times in by_size] for name in by_size[0]}
        rows = [[f"`{name}`", *times] for name, times in columns.items() if max(times) >= floor]
        if quick := [times for times in columns.values() if max(times) < floor]:
            rows.append([f"The slowest of {len(quick)} others", *map(max, zip(*quick, strict=True))])
        print_table([title, *sizes], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    with TemporaryDirectory() as folder:
        report([studies.build(Path(folder, str(size)), size) for size in parser.parse_args().items])
