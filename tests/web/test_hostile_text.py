"""Markup in anything that users type or upload stays text, on every page that shows it."""

import csv
import io
import re
from html.parser import HTMLParser

import pytest

from webapp.accounts import accounts
from webapp.members import members
from webapp.projects import creation, guidelines
from webapp.voting import voting

HOSTILE = """"'><hostile onx=1>{{7*191}}"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names, self.addresses = set(), set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *dict(attributes)}
        self.addresses |= {value for name, value in attributes if name in ("href", "src")}


@pytest.mark.database("sqlite")
def test_hostile_text_stays_text_on_every_page(site):
    boss = accounts.create(f"boss{HOSTILE}", None, is_admin=True)
    project = creation.create("study", f"positive,negative,{HOSTILE}", title=HOSTILE, votes="2", creator=boss)
    site.change(project, show_author=True)
    markdown = f"{HOSTILE} [link](javascript:alert(1)) ![image](https://elsewhere.example/a.png)"
    guidelines.publish(project, None, markdown, [[HOSTILE]] * 3)
    table = io.StringIO()
    rows = [
        (f"{HOSTILE}{n}", f"{HOSTILE} {'good' if n % 2 else 'bad'} {n}", f"{HOSTILE}{n % 3}")
        for n in range(60)
    ]
    csv.writer(table).writerows(
        [("id", "text", "target", "region", HOSTILE), *((*row, HOSTILE, "x") for row in rows)]
    )
    browser = site.client(boss)
    upload = {"file": (io.BytesIO(table.getvalue().encode()), "<hostile onx=1>.csv")}
    browser.post(
        "/api/v1/projects/study/imports",
        data=upload | {"options": '{"target": "target", "region": "region"}'},
    )
    site.run_jobs()
    for number, odd_one in enumerate(["positive", HOSTILE]):
        member = members.add(project, f"{number}{HOSTILE}")
        (claim,) = voting.submit(member, [], 1)["claims"]
        voting.submit(member, [{"claim": claim["claim"], "label": odd_one, "flag": HOSTILE}], 0)
        site.label(member, lambda claim: "positive" if "good" in claim["text"] else "negative")
    browser.post("/p/study/models/train", data={"recipe": "auto"})
    site.run_jobs()

    waiting, seen, showing = ["/", "/p/study/estimates/report.html"], set(), 0
    while waiting:
        address = waiting.pop()
        if (kind := re.sub(r"\d+|=[^&]*", "", address)) in seen:
            continue
        seen.add(kind)
        answer = browser.get(address, follow_redirects=True)
        site.run_jobs()
        assert answer.status_code == 200, address
        if answer.mimetype in ("text/html", "image/svg+xml"):
            page = Page(answer.text)
            assert not page.names & {"hostile", "onx"} and ">1337" not in answer.text.replace("&gt;", ">"), (
                address
            )
            assert not [link for link in page.addresses if link.startswith("javascript:")]
            assert 'src="http' not in answer.text
            waiting += [link for link in page.addresses if link.startswith("/")]
            showing += "&lt;hostile" in answer.text
    assert showing > 25
