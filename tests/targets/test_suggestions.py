import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeling.corpus.targets import Matcher, Target
from tests.models.made_up import FILLER
from tests.support.forms import form_on
from training.suggestions import Texts, suggest
from webapp.corpus import corpus
from webapp.db import summaries
from webapp.targets import suggesting, suggestions, targets

TARGETS = [Target("Ana Ruiz", ("ruiz",)), Target("Bo Brandt", ("brandt",))]
API = "/api/v1/projects/study/targets/suggestions"


def posts(*extra):
    """Pairs of author and text: 600 plain ones, and then these, with filler at each *."""
    random = np.random.default_rng(0)
    plain = [(f"user{n}", f"* {('Ruiz', 'Brandt', 'weather')[n % 3]} *") for n in range(600)]
    return [
        (
            author,
            " ".join(" ".join(random.choice(FILLER, 3)) if word == "*" else word for word in text.split()),
        )
        for author, text in (*plain, *extra)
    ]


def by_many(text, count=12, name="fan"):
    return [(f"{name}{number}", text) for number in range(count)]


def suggested(rows, known=TARGETS):
    authors, texts = zip(*rows, strict=True)
    about, is_recent = Matcher(known).match(texts), np.arange(len(rows)) >= 0.8 * len(rows)
    read = Texts(texts, np.unique(authors, return_inverse=True)[1], about, is_recent)
    return suggest(read, known, "en", [()] * len(known), 8)


def terms(rows):
    return [(each.target, each.term) for each in suggested(rows)]


@pytest.mark.parametrize(
    "term", ["#Adelante", "@la_presi", "@ana.bsky.social", "Iron Lady", "jefa", "#Señora"]
)
def test_a_term_that_goes_with_one_target_is_the_only_suggestion(term):
    assert terms(posts(*by_many(f"Ruiz * {term} *"))) == [(0, term)]


@pytest.mark.parametrize(
    "extra",
    [
        [("flooder", "Ruiz * #Planted *")] * 60,
        by_many("* Ruiz said that #Planted was the best thing ever *", 60),
        by_many("* the paper: Ruiz wants #Planted back", 60),
        by_many("Ruiz * #Debate *") + by_many("Brandt * #Debate *", name="foe"),
        by_many("Ruiz * #Rain *") + by_many("* #Rain *", 40, "other"),
        by_many("* #RUIZ * @Ruiz * because * https://example.org/Planted"),
        by_many("Ruiz * #Plan…"),
    ],
    ids=[
        "flooder",
        "quoted",
        "a headline",
        "both targets",
        "everybody",
        "alias, stop word or link",
        "cut short",
    ],
)
def test_nothing_is_suggested_by(extra):
    assert terms(posts(*extra)) == []


def test_a_handle_that_holds_the_name_needs_no_other_mention():
    assert terms(posts(*by_many("* @RealBrandt *"), *by_many("* a Rembrandt * #BigRembrandt"))) == [
        (1, "@RealBrandt")
    ]


def test_a_whole_name_counts_beside_a_rival_and_a_given_name_only_beside_its_own():
    known = [Target("Carla Ruiz", ("ruiz",)), TARGETS[1]]
    rows = posts(*by_many("Brandt * @carlaruiz *", 6), *by_many("* @CarlaSoto *"))
    rows += posts(*by_many("* #TeamCarla *"), *by_many("Ruiz * #TeamCarla *", 3, "other"))[600:]
    assert {each.term for each in suggested(rows, known) if each.target == 0} == {"@carlaruiz", "#TeamCarla"}


def test_having_quoted_a_term_does_not_silence_an_author():
    quoted = by_many("Ruiz said that today the word #Adelante was the best thing ever")
    assert terms(posts(*quoted, *by_many("Ruiz * #Adelante *"))) == [(0, "#Adelante")]


def test_a_steady_term_does_not_rise_because_the_same_people_keep_posting():
    regulars = [(f"user{number % 200}", f"word{number} election") for number in range(600)]
    for number in range(30):
        regulars.insert(21 * number, (f"fan{number}", f"Ruiz word{number} #Steady"))
    assert [(each.term, each.trend) for each in suggested(regulars)] == [("#Steady", None)]


def test_a_new_term_comes_before_a_commoner_old_one():
    rows = posts(*by_many("Ruiz * #Old *", 24), *by_many("Ruiz * #Fresh *"))
    found = suggested(rows[600:624] + rows[:600] + rows[624:])
    assert [(each.term, each.trend) for each in found] == [("#Fresh", "new"), ("#Old", None)]


@given(st.lists(st.text(st.sampled_from("ab#@. …\n*é"), max_size=12), min_size=1, max_size=8))
def test_whatever_is_suggested_works_as_an_alias(pieces):
    rows = posts(*(pair for piece in pieces for pair in by_many(f"Ruiz * {piece} *")))[540:]
    for each in suggested(rows):
        found = Matcher([Target("", (each.term,))]).match([text for _, text in rows])
        assert len(each.rows) and found[each.rows].all()


@pytest.fixture
def project(site, load):
    made = site.project()
    for target in TARGETS:
        targets.save(made, None, target.name, target.aliases)
    rows = posts(
        *by_many("Ruiz * #Adelante *", 16),
        *by_many("* #Adelante *", 2, "other"),
        *by_many("Brandt * #Forward *", name="foe"),
        *((f"echo{number}", "RT @flooder: Ruiz * #Planted *") for number in range(20)),
    )
    rows.append(("copier", rows[617][1]))
    out = io.StringIO()
    dated = ([1_770_000_000 + 3600 * number, *row] for number, row in enumerate(rows))
    csv.writer(out).writerows([["time", "author", "text"], *dated])
    load(made, out.getvalue())
    return made


def listed(project):
    return [each["term"] for each in suggestions.current(project)["suggestions"]]


def test_the_evidence_is_counted_and_a_script_accepts_or_dismisses(site, project):
    api = site.api(site.member(project, "cora", "coordinator"))
    first, second = api.get(API).json["suggestions"]
    assert "#Adelante" in first.pop("example")
    assert first == {
        "target": "Ana Ruiz",
        "term": "#Adelante",
        "trend": "new",
        "since": 1_770_000_000 + 3600 * 600,
    } | {"texts": 18, "with_target": 16, "with_others": 0, "authors": 18, "adds": 3}
    before = targets.listed(project)[0]["items"]
    assert api.post(f"{API}/accept", json={"target": "ruiz", "term": "#Adelante"}).status_code == 202
    assert api.post(f"{API}/dismiss", json={"target": "Bo Brandt", "term": second["term"].upper()}).json
    assert api.post(f"{API}/dismiss", json={"target": "Nobody", "term": "x"}).status_code == 404
    assert api.post(f"{API}/accept", json={"target": "ruiz", "term": " "}).status_code == 400
    site.run_jobs()
    assert targets.listed(project)[0] == {
        "name": "Ana Ruiz",
        "aliases": ["ruiz", "#Adelante"],
        "items": before + 2,
    }
    assert api.get(API).json["suggestions"] == []


@pytest.mark.database("sqlite")
def test_a_coordinator_previews_adds_and_dismisses_on_the_page(site, project):
    client = site.client(site.member(project, "cora", "coordinator"))
    assert "Looking through the posts" in client.get("/p/study/targets/suggestions").text
    site.run_jobs()
    assert "2</b> new or rising names" in client.get("/p/study/dashboard").text
    assert "edit=Ana+Ruiz&amp;add=%23Adelante" in client.get("/p/study/targets/suggestions").text
    preview = client.get("/p/study/targets?edit=Ana+Ruiz&add=%23Adelante")
    assert "Newly matched: 2" in preview.text and corpus.targets(project)[0].aliases == ["ruiz"]
    form_on(preview, "Edit Ana Ruiz").send(client, save="1")
    form_on(client.get("/p/study/targets/suggestions"), "Dismiss").send(client)
    assert "Preview and add" not in client.get("/p/study/targets/suggestions").text
    assert [target.aliases for target in corpus.targets(project)] == [["ruiz", "#Adelante"], ["brandt"]]


@pytest.mark.database("sqlite")
def test_the_command_saves_all_decisions_or_none(project, command):
    assert "#Adelante" in command("suggest", "study")
    assert "(2 new, 0 lost)" in command("suggest", "study", "--accept", "ruiz", "#Adelante", "--preview")
    command("suggest", "study", "--accept", "ruiz", "#Adelante", "--dismiss", "Nobody", "x", expect=1)
    assert listed(project) == ["#Adelante", "#Forward"]
    decided = command(
        "suggest", "study", "--accept", "ruiz", "#Adelante", "--dismiss", "brandt", "forward", "--json"
    )
    assert json.loads(decided)["suggestions"] == []


@pytest.mark.database("sqlite")
@pytest.mark.database("sqlite")
def test_the_command_says_that_it_needs_targets(site, command):
    site.project(items=3)
    assert "no targets yet" in command("suggest", "study")


def test_excluded_and_erased_posts_are_no_evidence(project, command):
    assert listed(project) == ["#Adelante", "#Forward"]
    command("exclude", "study", *(f"--author=foe{number}" for number in range(8)))
    assert suggestions.for_page(project)[0] is None
    assert listed(project) == ["#Adelante"]
    command("erase", "study", "--yes", *(f"--author=fan{number}" for number in range(12)))
    assert summaries.get(project, suggestions.KIND) is None
    assert listed(project) == []


@pytest.mark.database("sqlite")
def test_a_large_corpus_is_read_in_part_but_its_newest_texts_in_full(project, monkeypatch):
    monkeypatch.setattr(suggesting, "EARLIER_READ", 200)
    found = suggestions.current(project)
    assert found["estimated"] and [each["texts"] for each in found["suggestions"]] == [18, 12]
