import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from labeling.corpus.targets import Matcher, Target, means_no_target, spans, which_target
from labeling.errors import without_flags
from labeling.names import comparable
from training.text.mentions import find_mentions
from training.text.tokens import tokenize


@pytest.mark.parametrize(
    ("alias", "text", "marked"),
    [
        ("Ocasio Cortez", "Go Ocasio-Cortez!", ["Ocasio-Cortez"]),
        ("Ocasio-Cortez", "ocasio\ncortez", ["ocasio\ncortez"]),
        ("Strauss", "Herr Strauß sagt", ["Strauß"]),
        ("Strauß", "STRAUSS", ["STRAUSS"]),
        ("O'Rourke", "O’Rourke &amp; O&#39;Rourke", ["O’Rourke", "O&#39;Rourke"]),
        ("pinera", "𝐏𝐢𝐧𝐞𝐫𝐚™ y #Piñera", ["𝐏𝐢𝐧𝐞𝐫𝐚", "Piñera"]),
        ("vega", "RT @vega: RT @vega: rain", []),
        ("vega", "RT @bo: ask @vega", ["vega"]),
        ("vega", "https://vega.org/vega www.vega.org", []),
        ("#ana*", "an analysis", []),
        ("@la_ana", "la_ana", []),
        ("elecci*", "elecci" + "o" * 5 + "nes", ["elecciooooones"]),
        ("मोदी", "मोदी जी", ["मोदी"]),
        ("मोद", "मोदी जी", []),
        ("安倍", "安倍さん", ["安倍"]),
    ],
)
def test_items_highlights_and_models_agree_on_what_is_a_mention(alias, text, marked):
    target = Target("Zed", (alias,))
    own, _ = find_mentions(tokenize([text]), np.array(["Zed"]), {"Zed": [alias]})
    assert [text[start:stop] for start, stop in spans(target, text)] == marked
    assert Matcher([target]).match([text])[0, 0] == own.any() == bool(marked)


def test_an_alias_does_not_reach_from_one_text_into_the_next():
    texts = ["hail Ada", "Vega wins", "", "Ada Vega"]
    assert Matcher([Target("Ada Vega")]).match(texts)[:, 0].tolist() == [False, False, False, True]
    own, _ = find_mentions(tokenize(texts), np.array(["Zed"] * 4), {"Zed": ["ada vega"]})
    assert own.tolist() == [False] * 4 + [True] * 2


PHRASES = st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=3).map(" ".join)


@given(st.lists(st.lists(PHRASES, max_size=3), max_size=3), st.lists(PHRASES, max_size=4).map(" ".join))
def test_every_target_is_found_however_the_aliases_overlap(aliases, text):
    found = Matcher([Target("", tuple(own)) for own in aliases]).match([text])[0]
    assert found.tolist() == [any(f" {alias} " in f" {text} " for alias in own) for own in aliases]


SCRAPS = st.sampled_from(
    ["ada", "Véga", "x", " ", " ", "-", ",", "#", "\u200b", "\xa0", "&nbsp;", "http://a"]
)


@given(st.lists(st.lists(SCRAPS, max_size=8).map("".join), max_size=4))
@example(["ada - Véga", "ada x Véga", "x ada", "Véga", "x,ada Véga,x"])
def test_a_text_is_about_a_target_exactly_when_something_in_it_is_highlighted(texts):
    targets = [Target("Ada Vega"), Target("", ("#ad*", "x, x"))]
    highlighted = [[bool(spans(target, text)) for target in targets] for text in texts]
    assert Matcher(targets).match(texts).tolist() == highlighted


def test_no_alias_and_no_text_can_stall_the_matcher():
    """An engine that backtracks takes hours over these."""
    stars = Target("x", tuple(f"a*a*a*b{number}" for number in range(200)))
    phrases = Target("y", tuple("a " * 35 + f"b{number}" for number in range(200)))
    for text in ("a" * 30_000, ("a" * 75 + " ") * 390, "a " * 15_000):
        assert spans(stars, text) == spans(phrases, text) == []
    assert spans(stars, "a" * 30_000 + "b7") == [(0, 30_002)]


def test_a_typed_name_finds_its_target_in_any_spelling_unless_it_could_be_two():
    targets = [Target("Sebastián Piñera", ("Piñera", "don")), Target("Ocasio-Cortez", ("@AOC", "don"))]
    typed = {"sebastian  PINERA": 0, "Pinera": 0, "ocasio cortez": 1, "aoc": 1, "don": None, "Cruz": None}
    assert {name: which_target(name, targets) for name in typed} == typed


def test_names_are_one_in_any_spelling_but_keep_the_signs_that_tell_them_apart():
    for same in (["São Paulo", " SAO_PAULO", "sao-paulo"], ["St. Louis", "st louis"], ["1", "+1", "1.0"]):
        assert len(set(map(comparable, same))) == 1
    apart = ["P", "P+", "P-", "P?", "1", "-1", "GMT+3", "GMT-3", ":)", ":(", ""]
    assert len(set(map(comparable, apart))) == len(apart)


def test_no_target_is_recognised_in_any_spelling():
    assert all(map(means_no_target, ["", " - ", "#N/A", "NA", "No\xa0candidate  mentioned"]))
    assert not any(map(means_no_target, ["Nan Ruiz", "No Party Left"]))


def test_a_message_for_a_page_loses_its_flags_and_nothing_else():
    message = 'Name it (--text), or say there is none (--text ""). It has 2 columns (id, label).'
    assert without_flags(message) == "Name it, or say there is none. It has 2 columns (id, label)."
