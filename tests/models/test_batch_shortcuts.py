"""What is done for a whole batch at once gives what the plain definition gives for one text."""

import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import softmax

from labeling.corpus import copies
from labeling.corpus.hashes import hash_texts
from labeling.corpus.platforms.post import decode_entities
from labeling.corpus.targets import Matcher, Target, spans, split_words
from labeling.pieces import Pieces
from training.recipes import make_recipe
from training.storage import dump_model, load_model
from training.text import features, folded, mentions, tokens
from training.text.grams import Grams, character_grams
from training.text.hashing import Vocabulary
from training.text.tweets import Tweets

SCRAPS = [
    *[" "] * 12,
    *"\n\xa0\x1c\u200b\u0301-–,.!?:#@_…🙂日ß",
    *"ada Ada VEGA Véga 𝐕𝐞𝐠𝐚 bo the fox good bad not don’t sooo 111 xD XDD :) :/ <3 &amp; &#10;".split(),  # noqa: SIM905
    *["RT @vega: ", "rt", "#AdaVega", "@bo", "http://a.b/vega", "HTTP://A", "www.", "t.co/x", "Ada Vega"],
]
TEXT = st.lists(st.sampled_from(SCRAPS), max_size=12).map("".join)
TEXTS = st.lists(TEXT | st.text(max_size=8), max_size=6)
TARGETS = {"Ada Vega": ["#ad*", "*eg*"], "bo": ["the fox", "@bo", "🙂"]}


def test_pieces_end_wherever_python_sees_white_space():
    letters = [chr(code) for code in range(sys.maxunicode) if code < 0x3100 or chr(code).isspace()]
    pieces = Pieces.of([f"a{letter}b" for letter in letters])
    assert (np.bincount(pieces.row) == 2).tolist() == [letter.isspace() for letter in letters]


@given(st.lists(st.text(" \n\0\x01\x85\xa0\u2003\u3000a¡…あ🙂", max_size=8), max_size=5))
def test_pieces_are_those_that_python_splits_each_text_into(texts):
    pieces = Pieces.of(texts)
    found = zip(pieces.row.tolist(), pieces.distinct.take(pieces.piece).to_pylist(), strict=True)
    assert [each for each in found if each[1]] == [(at, w) for at, t in enumerate(texts) for w in t.split()]


# Few last bits, so that most hashes share their slot.
HASHES = st.builds(lambda high, low: high << 60 | low, st.integers(0, 15), st.integers(0, 5))


@given(st.lists(HASHES, unique=True), st.lists(HASHES))
def test_a_vocabulary_finds_the_place_of_each_hash_that_it_has(known, asked):
    found = Vocabulary(np.array(known, np.uint64)).look_up(np.array(asked, np.uint64))
    wanted = [(at, known.index(each)) for at, each in enumerate(asked) if each in known]
    assert list(zip(*found, strict=True)) == wanted


@given(TEXTS)
def test_a_fingerprint_is_that_of_the_text_without_links_prefix_case_and_spacing(texts):
    def essence(text):
        core = unicodedata.normalize("NFC", decode_entities(text).casefold())
        core = " ".join(copies._INVISIBLE.sub("", core).split())
        core = core[prefix.end() :] if (prefix := copies.RETWEET.match(core)) else core
        core = copies._BARE_LINK.sub("", copies._LOWER_CASE_LINK.sub("", core))
        return " ".join(core.split() or [w for w in text.split() if "/" in w or "." in w] or text.split())

    assert copies.text_hashes(texts).tolist() == hash_texts(essence(t.strip()) for t in texts).tolist()


@given(TEXTS)
def test_tokens_are_those_of_each_piece_normalised_alone(texts):
    found = tokens.tokenize(texts)
    for row, text in enumerate(texts):
        plain = [word for piece in text.split() for word in tokens._TOKEN.findall(tokens._normalize(piece))]
        assert found.words[found.word[found.row == row]].tolist() == plain


@given(TEXTS)
@example(["the - \u200b fox", "the x fox", "x the", "fox", "cut \ud83d bo", ""])
def test_a_large_batch_is_matched_as_each_text_is_highlighted(texts):
    targets = [Target(name, tuple(aliases)) for name, aliases in TARGETS.items()]
    highlighted = [[bool(spans(target, text)) for target in targets] for text in texts]
    assert Matcher(targets).match(texts * 100).tolist() == highlighted * 100


def test_the_most_aliases_that_a_study_may_have_are_matched():
    targets = [Target(f"t{t}", tuple(f"{t}x{a}ñandú" for a in range(200))) for t in range(30)]
    assert np.argwhere(Matcher(targets).match(["a 7x199Nandu"] + [""] * 100)).tolist() == [[0, 7]]


@given(TEXTS)
@example(["RT @vega: RT @bo: the-fox and @bo", "rt bo"])
def test_the_tokens_that_name_a_target_are_those_that_the_matcher_finds_word_by_word(texts):
    found = tokens.tokenize(texts)
    own, other = mentions.find_mentions(found, np.array(["bo"] * len(texts), object), TARGETS)
    matcher = Matcher([Target(name, mentions._spellings(name, tuple(own))) for name, own in TARGETS.items()])
    for row in range(len(texts)):
        said = found.words[found.word[found.row == row]].tolist()
        words = [(word, at) for at, token in enumerate(said) for word in split_words(token)]
        prefix = copies.RETWEET.match(" ".join(said)) if said[:1] == ["rt"] else None
        named = [set(), set()]
        for target, start, stop in matcher.find([word for word, _ in words]):
            named[target] |= {at for _, at in words[start:stop] if said[at] != "#"}
        unsaid = set(range(len(prefix[0].split()) if prefix else 0))
        assert set(np.flatnonzero(own[found.row == row])) == named[1] - unsaid
        assert set(np.flatnonzero(other[found.row == row])) == named[0] - named[1] - unsaid


@pytest.fixture(scope="module")
def stored():
    random = np.random.default_rng(0)
    texts, contexts = (["".join(random.choice(SCRAPS, size)) for _ in range(80)] for size in (12, 3))
    table = {"text": texts, "context": contexts, "target": random.choice([*TARGETS, ""], 80)}
    return dump_model(make_recipe("auto", targets=TARGETS).fit(table, random.choice(list("abc"), 80)))


@pytest.fixture(scope="module")
def model(stored):
    """With room for so few words that they keep taking each other's slots."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folded, "_WORDS_KEPT", 16)
        yield load_model(stored)


def plain_probabilities(model, tweet):
    """The text's vector of features, spelled out, times the weights."""
    state, reading = model.state_, features.read(tweet, "en", TARGETS, model._scorer())

    def vector(kind, groups):
        idf, total, squared = state[f"{kind}_idf"], 0.0 * state[f"{kind}_idf"], 1
        for hashes in groups:
            present = idf * np.isin(state[f"{kind}_hashes"], hashes)
            unknown = (~np.isin(hashes, state[f"{kind}_hashes"])).sum()
            total, squared = total + present, squared + present @ present + unknown * idf.max() ** 2
        return total / np.sqrt(squared)

    parts = [
        vector("spelling", [character_grams([word], (2, 3, 4, 5)).hash for word in reading.tokens.words]),
        0.6 * vector("context", [Grams.joined(reading.context).hash]),
        vector("quoted", [Grams.joined(reading.quoted).hash] if reading.quoted else []),
        0.3 * (reading.cues[0] - state["cue_means"]),
        [1],
    ]
    return softmax(np.concatenate(parts) @ state["sparse weights"] + state["sparse offsets"])


@given(
    st.lists(
        st.tuples(TEXT, st.sampled_from([*TARGETS, "", "Cy"]), st.just("") | TEXT), min_size=1, max_size=3
    )
)
def test_a_stored_model_predicts_by_its_features_whatever_it_saw_before(model, rows):
    tweets = Tweets.of(dict(zip(("text", "target", "context"), zip(*rows, strict=True), strict=True)))
    plain = [plain_probabilities(model, tweets[row : row + 1]) for row in range(len(rows))]
    np.testing.assert_allclose(model.predict_proba(tweets), plain, atol=1e-5)
