"""Scripted annotators on the HTTP API, who keep an outbox as the page does."""

import random
import threading
import time

import requests
from sqlalchemy import select

from webapp.db.database import db
from webapp.db.tables.labelling import Claim, Vote
from webapp.members import members


class Annotator(threading.Thread):
    """Labels until the work is done or it is told to stop. Failures are noted, and the votes sent again."""

    def __init__(self, url, project, name, pause=0.0):
        super().__init__(daemon=True)
        self.url = f"{url}/api/v1/projects/{project.name}/votes"
        self.token = members.token_for(project, name, None)
        self.labels = [label.name for label in project.labels]
        self.rng, self.pause = random.Random(name), pause
        self.acknowledged, self.failures = {}, []
        self.stopping = False

    def run(self):
        outbox, deadline = {}, time.monotonic() + 240
        with requests.Session() as http:
            http.headers["Authorization"] = f"Bearer {self.token}"
            while (outbox or not self.stopping) and time.monotonic() < deadline:
                votes = [{"claim": claim, "label": label, "ms": 2500} for claim, label in outbox.items()]
                try:
                    reply = http.post(self.url, json={"votes": votes, "hold": 2}, timeout=60)
                    reply.raise_for_status()
                    answer = reply.json()
                except requests.RequestException as error:
                    self.failures.append(error)
                    time.sleep(0.1)
                    continue
                self.failures += answer["rejected"]
                # A new dictionary, since the test may be reading the last one.
                self.acknowledged = self.acknowledged | {claim: outbox[claim] for claim in answer["saved"]}
                if answer["state"] == "done":
                    return
                shown = [] if self.stopping else answer["claims"][:1]
                outbox = {claim["claim"]: self.rng.choice(self.labels) for claim in shown}
                time.sleep(self.pause if shown else 0.05)


class Crowd:
    def __init__(self, urls, project, size, pause=0.0):
        self.project = project
        self.annotators = [Annotator(urls[n % len(urls)], project, f"a{n}", pause) for n in range(size)]

    def __enter__(self):
        for annotator in self.annotators:
            annotator.start()
        return self

    def __exit__(self, *_):
        for annotator in self.annotators:
            annotator.stopping = True
        self.join()

    def join(self):
        for annotator in self.annotators:
            annotator.join()

    @property
    def acknowledged(self):
        return sorted(vote for annotator in self.annotators for vote in annotator.acknowledged.items())

    @property
    def failures(self):
        return [failure for annotator in self.annotators for failure in annotator.failures]

    def stored(self):
        db.session.close()
        query = select(Claim.token, Vote.label).join(Vote, Vote.claim_id == Claim.id)
        labels = self.annotators[0].labels
        return sorted((token, labels[label]) for token, label in db.session.execute(query))
