"""Makes each API call that changes something, once, and times it and any job that it starts."""

import time

import requests

from benchmarks import made_up_folder, studies
from tests.support.processes import wait_for
from webapp.demo import marsh_map
from webapp.runner.job_queue import ACTIVE
from webapp.web.routing import OPERATIONS

POLLS = f"pollster,start,end,{','.join(studies.CANDIDATES)}\nMade up,2026-04-01,2026-04-03,30,25,25,20\n"
# The click has a benchmark of its own, and other benchmarks still need the project.
_LEFT_OUT = {"/projects/<project>/votes", "/projects/<project>"}
# Only an administrator may name a folder, and a token never is one.
_SIGNED_IN = {"Authorization": None}


class _Timer:
    def __init__(self, url, http):
        self.api, self.http = f"{url}/api/v1", http
        self.project = f"{self.api}/projects/{studies.PROJECT}"
        self.answered, self.finished = {}, {}

    def get(self, path):
        return self.http.get(f"{self.project}/{path}").json()

    def call(self, method, path, *ids, wait=True, **request):
        start, name = time.perf_counter(), f"{method} {path.format('N')}"
        base = self.api if path.startswith("jobs") else self.project
        reply = self.http.request(method, f"{base}/{path.format(*ids)}", **request)
        if not reply.ok:
            raise requests.HTTPError(f"{name}: {reply.text}")
        self.answered[name] = 1000 * (time.perf_counter() - start)
        answer = reply.json()
        job = answer.get("job") or answer
        if reply.status_code == 202 and wait:
            job = wait_for(lambda: self._ended(job["id"] if isinstance(job, dict) else job), 600)
            if job["status"] != "done":
                raise requests.HTTPError(f"{name}: {job['message']}")
            self.finished[name] = time.perf_counter() - start
        return job

    def _ended(self, job_id):
        job = self.http.get(f"{self.api}/jobs/{job_id}").json()
        return job["status"] not in ACTIVE and job


def time_changes(study, url, http, member_id, item_id, chat_url):
    """Milliseconds until each answer, and seconds until each job has ended."""
    timer = _Timer(url, http)
    call = timer.call
    call("PATCH", "training", json={"automatic": False})
    decision = call("POST", "items/{}/decisions", item_id, json={"label": "neutral"})
    call("PUT", "items/{}/check", item_id, json={"check": True})
    call("PUT", "items/{}/flags", item_id, json={"dismissed": True})
    call("DELETE", "decisions/{}", decision["id"])
    call("PUT", "lexicon", data="lovely,1\ndreadful,-1\n")
    call("PATCH", "lexicon", json={"entries": {"splendid": 1}})
    call("POST", "polls", params={"name": "more.csv"}, data=POLLS.replace("2026-04", "2026-05"))
    call("POST", "roster", data="name\nMade-up Student\n")
    call("DELETE", "polls/{}", timer.get("polls")["results"][0]["id"])
    call("PATCH", "estimates/choices", json={"every_post": False})
    call("POST", "models/{}/try", 1, json={"text": "A lovely plan", "target": studies.CANDIDATES[0]})
    call("POST", "models/{}/evaluate?label=label", 1, data="text,label\nA lovely new plan,positive\n")
    call("POST", "models/{}/restore", 1)
    call("POST", "jobs/{}/cancel", call("POST", "train", json={"use": False}, wait=False)["id"])
    call("POST", "estimates/steering", json={"toward": "region"})
    call("PUT", "annotators/{}/ruling", member_id, json={"ruling": "discard"})
    target = {"name": "Eastwood", "aliases": ["eastwood"]}
    call("POST", "targets/preview", json=target)
    call("POST", "targets", json=target)
    call("POST", "targets/suggestions/accept", json={"target": target["name"], "term": "#teameastwood"})
    call("POST", "targets/suggestions/dismiss", json={"target": target["name"], "term": "#westwood"})
    call("DELETE", "targets", params={"name": target["name"]})
    call("POST", "exclusions/preview", json={"where": ["region=Region 1"]})
    call("POST", "exclusions", json={"where": ["region=Region 1"]})
    call("DELETE", "exclusions/{}", timer.get("exclusions")["results"][0]["number"])
    region = {"name": "Elsewhere", "aliases": ["abroad*"]}
    call("POST", "regions/preview", json=region)
    call("POST", "regions", json=region)
    call("DELETE", "regions", params={"name": region["name"]})
    call("POST", "boundaries", data=marsh_map.geojson())
    call("DELETE", "boundaries")
    (watched := study.folder / "watched").mkdir(exist_ok=True)
    collector = call("POST", "collectors", json={"kind": "folder", "path": str(watched)}, headers=_SIGNED_IN)
    call("PUT", "collectors/{}/paused", collector["id"], json={"paused": True})
    call("DELETE", "collectors/{}", collector["id"])
    call("PUT", "goal", json={"points": 1})
    call("DELETE", "goal")
    call("PUT", "settings", data="[rules]\nquota = 100000")
    call("PUT", "archived", json={"archived": False})
    call("PUT", "paused", json={"paused": False})
    predicted = {"file": ("machine.csv", "text,machine\nA made-up tweet,positive\n")}
    call("POST", "imports", files=predicted, data={"options": '{"predicted": ["machine"]}'})
    call("DELETE", "sources/{}", "machine")
    asked = {"model": "stand-in", "server": chat_url, "budget": 100}
    call("POST", "predict/preview", json=asked)
    call("POST", "predict", json=asked)
    call("DELETE", "sources/{}", "stand-in")
    signed = {"file": ("signed.csv", "text,author\nA made-up tweet to erase,somebody\n")}
    call("POST", "imports", files=signed)
    call("POST", "erasures/preview", json={"authors": ["somebody"]})
    call("POST", "erasures", json={"authors": ["somebody"]})
    more = studies.write_tweets(study.folder / "few.csv", 1000, first=2 * study.items)
    call(
        "POST",
        "imports",
        files={"file": (more.name, more.read_bytes())},
        data={"options": '{"target": "target"}'},
    )
    call("DELETE", "imports/{}", timer.get("imports")["results"][0]["id"])
    folder = made_up_folder.make(study.folder / "folders", 10_000, rows=10_000)
    call("PUT", "attachment", json={"folder": str(folder), "size": 1000}, headers=_SIGNED_IN)
    call("POST", "attachment/refresh")
    call("GET", "attachment")
    call("DELETE", "attachment")
    changing = [call for call in OPERATIONS if call.method != "GET" and call.rule not in _LEFT_OUT]
    if sum(not name.startswith("GET") for name in timer.answered) != len(changing):
        raise RuntimeError("The API has a call that this benchmark does not make.")
    return timer.answered, timer.finished
