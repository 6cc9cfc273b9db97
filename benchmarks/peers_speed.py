"""Tagvote beside Label Studio, Potato and doccano, in one run, through one driver.

The driver (`drive_peer.py`) supplies the tweets, the labelling loop and the peers' adapters. `--environments`
is a folder with a virtual environment each: `ls`, `potato` and `doccano`. A peer without one is left out.
"""

import argparse
import importlib.util
import io
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

from benchmarks.clicking import memory_mb, print_table
from benchmarks.studies import PROJECT, opened, tagvote
from tests.support.processes import wait_for
from webapp.config import Settings
from webapp.members import members

PASSWORD = secrets.token_hex(12)


def potato_settings(labels):
    return {
        "annotation_task_name": "Tweets",
        "task_dir": ".",
        "output_annotation_dir": "out",
        "data_files": [],
        "data_directory": "data",
        "watch_data_directory": True,
        "watch_poll_interval": 1,
        "item_properties": {"id_key": "id", "text_key": "text"},
        "user_config": {"allow_all_users": True},
        "admin_api_key": PASSWORD,
        "num_annotators_per_item": 3,
        "max_annotations_per_user": -1,
        "annotation_schemes": [
            {"annotation_type": "radio", "name": "label", "description": "Which?", "labels": list(labels)}
        ],
    }


def commands_for(name, venv, folder, port, labels):
    """The environment, the commands that set a tool up, and those that run it."""
    if name == "tagvote":
        serve = [sys.executable, "-m", "webapp", "serve", "--port", port]
        return Settings(folder / "data").as_environment(), [], [serve]
    if name == "potato":
        (folder / "data").mkdir()
        (folder / "config.yaml").write_text(json.dumps(potato_settings(labels)))
        return {}, [], [[venv / "bin/potato", "start", "config.yaml", "--host", "127.0.0.1", "--port", port]]
    if name == "label-studio":
        environment = dict.fromkeys(["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"], str(folder))
        environment |= {"LABEL_STUDIO_BASE_DATA_DIR": str(folder), "FEATURE_FLAGS_OFFLINE": "true"}
        environment |= {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false"}
        environment |= {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
        start = [venv / "bin/label-studio", "start", "--no-browser", "--internal-host", "127.0.0.1"]
        return (
            environment,
            [],
            [[*start, "--port", port, "--username", "admin@example.com", "--password", PASSWORD]],
        )
    doccano = venv / "bin/doccano"
    environment = {"DOCCANO_HOME": str(folder), "DATABASE_URL": f"sqlite:///{folder}/db.sqlite3"}
    environment |= {"MEDIA_ROOT": f"{folder}/media", "STANDALONE": "True", "DEBUG": "False"}
    environment |= {"DJANGO_SETTINGS_MODULE": "config.settings.production"}
    admin = [
        doccano,
        "createuser",
        "--username",
        "admin",
        "--password",
        PASSWORD,
        "--email",
        "admin@example.com",
    ]
    (backend,) = venv.glob("lib/*/site-packages/backend")
    web = [
        venv / "bin/gunicorn",
        "--bind",
        f"127.0.0.1:{port}",
        "--workers",
        "5",
        "--chdir",
        backend,
        "config.wsgi",
    ]
    return environment, [[doccano, "init"], admin], [web, [doccano, "task"]]


@contextmanager
def running(commands, environment, folder, url):
    """Yields the processes' ids and the seconds until the first answer."""

    def answers():
        try:
            return requests.get(f"{url}/healthz", timeout=300).status_code < 500
        except requests.ConnectionError:
            return False

    start = time.perf_counter()
    with (folder / "log").open("a") as log:
        options = {"env": os.environ | environment, "cwd": folder, "stdout": log, "stderr": log}
        processes = [subprocess.Popen(command, start_new_session=True, **options) for command in commands]
    try:
        wait_for(answers, 300, url)
        yield [process.pid for process in processes], time.perf_counter() - start
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


class Tagvote:
    """The driver's adapter. Settings are the defaults: hidden repeats, 2 to 5 votes, every vote on disk."""

    def __init__(self, driver, url, settings):
        self.driver, self.url, self.settings = driver, url, settings
        self.api = f"/api/v1/projects/{PROJECT}"
        tagvote(settings, "new", PROJECT, "--labels", ",".join(driver.LABELS))
        self.admin = self.join("admin", "coordinator")

    def join(self, name, role=None):
        client = self.driver.Client(self.url, name)
        with opened(self.settings) as project:
            client.http.headers["Authorization"] = f"Bearer {members.token_for(project, name, role)}"
        client.claims = []
        return client

    def load(self, texts):
        lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
        started = self.admin("POST", f"{self.api}/imports", files={"file": ("tweets.jsonl", lines)}).json()
        job = f"/api/v1/jobs/{started['id']}"
        self.driver.wait_for(lambda: self.admin("GET", job).json()["status"] == "done")

    def call(self, user, votes):
        answer = user("POST", f"{self.api}/votes", json={"votes": votes, "hold": 3}).json()
        if answer["rejected"]:
            raise requests.RequestException(answer["rejected"])
        user.claims = answer["claims"]

    def next_item(self, user):
        if not user.claims:
            self.call(user, [])
        return user.claims[0]["text"] if user.claims else None

    def submit(self, user, _item, label):
        self.call(user, [{"claim": user.claims[0]["claim"], "label": label, "ms": 2000}])

    def export(self):
        lines = self.admin("GET", f"{self.api}/exports/votes?format=jsonl").text
        return [
            (vote["annotator"], vote["text"], vote["label"]) for vote in map(json.loads, io.StringIO(lines))
        ]


def drive(driver, peer, pids, rows):
    texts = driver.tweets(rows)
    start = time.perf_counter()
    peer.load(texts)
    figures = {"Import, rows a second": rows / (time.perf_counter() - start)}
    users = [peer.join(f"annotator{number}") for number in range(16)]
    alone = driver.annotate(peer, users[0], 200, 20)
    figures["Vote and get next, p50 ms"] = driver.summarise([alone])["p50_ms"]

    calm = memory_mb(pids)
    memory, ended = [], threading.Event()

    def watch_memory():
        while not ended.wait(1):
            memory.append(memory_mb(pids))

    threading.Thread(target=watch_memory).start()
    start = time.perf_counter()
    with ThreadPoolExecutor(len(users)) as pool:
        together = list(pool.map(lambda user: driver.annotate(peer, user, 200, 20), users))
    seconds = time.perf_counter() - start
    ended.set()
    acknowledged = [vote for work in (alone, *together) for vote in work.acknowledged]
    return figures | {
        "16 annotators, votes a second": driver.summarise(together)["labels"] / seconds,
        "Errors": sum(len(work.errors) for work in together),
        "Acknowledged but lost": driver.audit(acknowledged, peer.export())["acknowledged_but_lost"],
        "Memory after one annotator, MB (PSS)": calm,
        "Peak memory with 16, MB (PSS)": max(memory),
    }


def measure(driver, name, venv, rows):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = str(probe.getsockname()[1])
        url = f"http://127.0.0.1:{port}"
        environment, set_up, commands = commands_for(name, venv, folder, port, driver.LABELS)
        for command in set_up:
            subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
        with running(commands, environment, folder, url) as (pids, _):
            time.sleep(15 if name == "doccano" else 1)  # its task queue starts slowly
            if name == "tagvote":
                peer = Tagvote(driver, url, Settings(folder / "data"))
            else:
                user = "admin@example.com" if name == "label-studio" else "admin"
                peer = driver.PEERS[name](url, user, PASSWORD, folder / "data")
            figures = drive(driver, peer, pids, rows)
        with running(commands, environment, folder, url) as (_, seconds):
            return figures | {"Ready to serve again, s": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", type=Path, required=True)
    parser.add_argument("--environments", type=Path, default=Path())
    parser.add_argument("--rows", type=int, default=100_000)
    arguments = parser.parse_args()
    spec = importlib.util.spec_from_file_location("drive_peer", arguments.driver)
    driver = sys.modules["drive_peer"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(driver)

    results = {"tagvote": measure(driver, "tagvote", None, arguments.rows)}
    for name, venv in {"doccano": "doccano", "potato": "potato", "label-studio": "ls"}.items():
        if (path := arguments.environments.resolve() / venv).is_dir():
            results[name] = measure(driver, name, path, arguments.rows)
    rows = []
    for figure, ours in results["tagvote"].items():
        theirs = [figures[figure] for name, figures in results.items() if name != "tagvote"]
        lead = ""
        if theirs and isinstance(ours, float):
            lead = f"{ours / max(theirs) if 'a second' in figure else min(theirs) / ours:.1f}×"
        rows.append([figure, ours, *theirs, lead])
    print_table([f"At {arguments.rows:,} items", *results, "Lead on the best peer"], rows)


if __name__ == "__main__":
    main()
