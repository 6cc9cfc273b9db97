import io
import json
import re
from itertools import product

import pytest

from tests.support.forms import form_on
from webapp.models import training
from webapp.models.queries import predictions

API = "/api/v1/projects/study/lexicon"
PAGE = "/p/study/models/lexicon"


@pytest.fixture
def study(site):
    project = site.project(labels="sentiment")
    member = site.member(project, "rea", "researcher")
    site.browser, site.script = site.client(member), site.api(member)
    return project


def unknown(site):
    site.script.get(f"{API}/unknown")
    site.run_jobs()
    return {entry["word"]: entry["count"] for entry in site.script.get(f"{API}/unknown").json["words"]}


def test_a_lexicon_is_uploaded_extended_and_used_without_any_label(site, study):
    site.add_items(study, ["zorp today", "grax today", "grax again", "a &amp; bridge"])
    client, api = site.browser, site.script
    client.post(f"{PAGE}/upload", data={"file": (io.BytesIO(b"zorp;1"), "words.csv")})
    assert "Finding frequent words" in client.get(PAGE).text
    assert unknown(site) == {"today": 2, "grax": 2, "bridge": 1}
    assert "a &amp; bridge" in client.get(PAGE).text

    client.post(f"{PAGE}/extend", data={"word:grax": "-1", "word:today": ""})
    assert api.patch(API, json={"entries": {"today": 0}}).json == {"size": 3}
    assert api.put(API, data=b"no scores here").status_code == 400
    assert api.get(API).json["entries"] == {"zorp": 1, "grax": -1, "today": 0}
    assert "word:grax" not in client.get(PAGE).text
    assert training.train_now(study, "brazil")["macro_f1"] is None
    labels = [study.labels[label].name for label in predictions.load(study).best]
    assert labels == ["positive", "negative", "negative", "neutral"]
    assert "no scores" in client.get("/p/study/models/1").text

    api.patch(API, json={"entries": {"zorp": None, "brídge": 0}})
    assert unknown(site) == {"zorp": 1}
    assert api.get(f"{API}/unknown").json["words"] == [{"word": "zorp", "count": 1, "example": "zorp today"}]


def test_an_entry_replaces_its_other_spellings_and_survives_a_download(site, study):
    for entries in ({"naïve": 1, "#DumpTrump": 1, "=)": 2}, {"naive": -1, "#dumptrump": -1}, {"naïve": 3}):
        site.script.patch(API, json={"entries": entries})
    expected = {"naïve": 3, "#dumptrump": -1, "=)": 2}
    assert site.script.get(API).json["entries"] == expected
    site.script.put(API, data=site.browser.get(f"{PAGE}.csv").data)
    assert site.script.get(API).json["entries"] == expected


def test_entries_are_listed_and_removed_by_page_api_and_command(site, study, command):
    client = site.browser
    site.script.patch(API, json={"entries": {"ótimo": 1, "otimista": 2, "<b>": -1, "mau": -1.5, "bom": 1}})
    found = client.get(f"{PAGE}/entries?find=OTIM")
    assert re.findall("<bdi>(.*?)</bdi></th>", found.text) == ["otimista", "ótimo"]
    after = form_on(found, "Remove").send(client, follow_redirects=True)
    assert re.findall("<bdi>(.*?)</bdi></th>", after.text) == ["ótimo"]
    assert "<bdi>&lt;b&gt;</bdi>" in client.get(PAGE).text

    assert site.script.patch(API, json={"entries": {"Otimo": None}}).json == {"size": 3}
    assert "no entry “nada”" in command("lexicon", "study", "--remove", "mau", "--remove", "nada", expect=1)
    command("lexicon", "study", "--remove", "<b>")
    assert command("lexicon", "study") == "mau\t-1.5\nbom\t1\n"
    assert json.loads(command("lexicon", "study", "--json")) == site.script.get(API).json


@pytest.mark.database("sqlite")
def test_turning_the_page_of_unknown_words_saves_their_scores_and_skips_no_word(site, study):
    site.add_items(study, [" ".join(f"zu{a}o{b}" for a, b in product("bdfgklmn", repeat=2))])
    client, words = site.browser, list(unknown(site))

    def turn(page, go, **scores):
        typed = {f"word:{word}": score for word, score in scores.items()}
        page = form_on(page, "Add the scored words").send(client, True, go=go, **typed)
        return page, re.findall(r'name="word:(\w+)"', page.text)

    second, shown = turn(client.get(PAGE), "next", **{words[0]: "1", words[7]: "0"})
    assert shown == words[30:60]
    first, shown = turn(second, "previous", **{words[59]: "-1"})
    assert shown[0] == words[1]
    assert site.script.get(API).json["entries"] == {words[0]: 1, words[7]: 0, words[59]: -1}

    added = form_on(first, "Word or phrase").send(client, True, word="meh", score="0")
    refused = form_on(added, "Word or phrase").send(client, word="a b c d e f g h i")
    kept = form_on(refused, "Word or phrase").fields
    assert (refused.status_code, kept["word"], kept["score"]) == (400, "a b c d e f g h i", "0")
