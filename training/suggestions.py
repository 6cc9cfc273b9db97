"""Finds hashtags, handles and nicknames that go with one target, and that no alias matches yet.

The evidence for a term is its voices: the texts that use it, less those by an author who has used it before,
and less those that repeat the words beside it. So neither a flooder nor a much-quoted tweet can plant one.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from labeling.arrays import Flags, Floats, Ints
from labeling.corpus.copies import blank_extras
from labeling.corpus.limits import MAX_NAME_LENGTH
from labeling.corpus.targets import Matcher, Target, split_words
from labeling.names import comparable, plain_letters
from training.text.languages import unaccented_stop_words

FEWEST_VOICES = 5
_REPEATED_WORDS = 5
# A term must be this many times as common with its target as with the others, and as with the rest.
_OVER_OTHERS, _OVER_REST = 4.0, 2.0
# The least log likelihood ratio for a term to go with a target.
_CLEAR = 8.0
_SHORTEST_NAME = 4
_LONG_HANDLE = re.compile(r"(?<!\w)@(\w[\w-]*+(?:[.@]\w[\w-]*+)++)")
_BEFORE_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])|(?<=[\d_])(?=[a-zA-Z])")
_SIGNS = ("#", "@")
_OPENERS = (".", "!", "?", ":", '"', "“", "¿", "¡")


class Texts(NamedTuple):
    """Distinct texts, earliest first."""

    text: Sequence[str]
    author: Ints  # an unknown author has a number of their own for each text
    about: Flags  # a column for each target
    is_recent: Flags


class Suggestion(NamedTuple):
    target: int
    term: str
    trend: str | None  # "new" or "rising"
    rows: Ints  # the texts that the term matches as an alias


def suggest(
    texts: Texts, targets: Sequence[Target], language: str, dismissed: Sequence[Collection[str]], most: int
) -> list[Suggestion]:
    """At most `most` a target, the best first. `dismissed` has each target's terms, as `comparable`."""
    words = _Words(texts.text, Matcher(targets), unaccented_stop_words(language))
    terms = _Terms(words, texts.author)
    found, (is_new, is_rising) = [], terms.lately(texts.is_recent)
    for place, ranked in enumerate(_ranked(terms, texts.about, is_rising, targets)):
        chosen: list[int] = []
        for term in ranked.tolist():
            is_wanted = len(chosen) < most and comparable(terms.key[term]) not in dismissed[place]
            if is_wanted and not terms.overlaps(term, chosen):
                chosen.append(term)
                spelled, rows = terms.spelled(term), terms.rows(term)
                matched = Matcher([Target("", (spelled,))]).match([texts.text[row] for row in rows.tolist()])
                trend = "new" if is_new[term] else "rising" if is_rising[term] else None
                found.append(Suggestion(place, spelled, trend, rows[matched[:, 0]]))
    return [each for each in found if len(each.rows)]


def _split(text: str) -> Iterator[str]:
    """As the matcher splits, except that a handle with a domain stays whole."""
    for at, piece in enumerate(_LONG_HANDLE.split(blank_extras(text))):
        yield from ("@", piece) if at % 2 else split_words(piece)


class _Words:
    """An entry for each word or sign of the texts. A line break stands before each text."""

    def __init__(self, texts: Sequence[str], matcher: Matcher, stop_words: Collection[str]) -> None:
        numbers: dict[str, int] = defaultdict(count().__next__, {"\n": -1})
        listed = (numbers[word] for text in (*texts, "") for word in ("\n", *_split(text)))
        self.spelling = np.fromiter(listed, np.int32)
        self.spellings = [*list(numbers)[1:], "\n"]
        self.row = np.cumsum(self.spelling < 0, dtype=np.int32) - 1
        keys, key_of_spelling = np.unique(
            np.array([*map(plain_letters, self.spellings)], object), return_inverse=True
        )
        self.keys, self.key = keys.tolist(), key_of_spelling[self.spelling]

        def marked(test: Collection[str]) -> Flags:
            return np.array([each in test for each in self.spellings])[self.spelling]

        self.is_signed = np.roll(marked(_SIGNS), 1)
        self.is_capital = np.array([each[0].isupper() for each in self.spellings])[self.spelling]
        self.opens = np.roll(marked(("\n", *_OPENERS)), 1)
        is_word = [
            2 < len(key) < MAX_NAME_LENGTH // 2 and any(map(str.isalpha, key)) and key not in stop_words
            for key in self.keys
        ]
        # A shortened retweet ends in half a word.
        self.is_free = np.array(is_word)[self.key] & ~np.roll(marked(("…",)), -1)
        for _, start, stop in matcher.find(np.array(self.spellings, object)[self.spelling].tolist()):
            self.is_free[start:stop] = False

    def beside(self, places: Ints, step: int) -> Ints:
        """A hash of a few words from each place in this direction, moved back where the text ends first.

        A text of fewer words repeats no other.
        """
        is_word = np.array([key[:1].isalnum() or key == "\n" for key in self.keys])[self.key]
        words, own = self.key[is_word], np.cumsum(is_word)[places] - 1
        breaks, row = np.flatnonzero(words == self.key[0]), self.row[places]
        earliest, latest = breaks[row] + 1, breaks[row + 1] - _REPEATED_WORDS
        first = np.clip(own if step > 0 else own + 1 - _REPEATED_WORDS, earliest, latest)
        hashes = np.zeros(len(places), np.int64)
        for distance in range(_REPEATED_WORDS):
            hashes = hashes * 1_000_003 + words.take(first + distance, mode="clip")
        return np.where(earliest <= latest, hashes, -1 - places)


class _Terms:
    """The words and pairs of words that have enough voices."""

    def __init__(self, words: _Words, author: Ints) -> None:
        size, single = len(words.keys), np.flatnonzero(words.is_free)
        paired = np.flatnonzero(words.is_free & ~words.is_signed & np.roll(words.is_free, -1))
        codes = np.concatenate([words.key[single], (words.key[paired] + 1) * size + words.key[paired + 1]])
        codes, term, uses = np.unique(codes, return_inverse=True, return_counts=True)
        start, kept = np.concatenate([single, paired]), uses >= FEWEST_VOICES
        often = np.flatnonzero(kept[term])
        order = often[np.argsort(term[often], kind="stable")]
        self._words, self._start, term = words, start[order], (np.cumsum(kept) - 1)[term[order]]
        self._ends = np.cumsum(uses[kept])
        self.parts = [(code // size - 1, code % size)[code < size :] for code in codes[kept].tolist()]
        self.key = [" ".join(words.keys[part] for part in parts) for parts in self.parts]
        self.is_pair = codes[kept] >= size

        row, last = words.row[self._start], self._start + self.is_pair[term]
        is_voice = np.ones(len(term), bool)
        for source in (words.beside(self._start, -1), words.beside(last, 1)):
            is_voice &= _is_first(source, term)
        # Somebody who has quoted a term can still use it in their own words.
        is_voice[is_voice] = _is_first(author[row[is_voice]], term[is_voice])
        term, start, last = term[is_voice], self._start[is_voice], last[is_voice]
        self.voices = sparse.csr_array(
            (np.ones(len(term)), (term, row[is_voice])), (len(self.key), len(author))
        )
        self.total = self.voices.sum(axis=1)
        self.signed = np.bincount(term, words.is_signed[start], len(self.key)) / self.total
        telling = ~words.opens[start] | self.is_pair[term]
        capitals = telling & words.is_capital[start] & words.is_capital[last]
        self.capitals = np.bincount(term, capitals, len(self.key)) / (
            np.bincount(term, telling, len(self.key)) + 1
        )

    def _starts(self, term: int) -> Ints:
        return self._start[self._ends[term - 1] if term else 0 : self._ends[term]]

    def rows(self, term: int) -> Ints:
        return np.unique(self._words.row[self._starts(term)]).astype(np.int64)

    def spelled(self, term: int) -> str:
        """Its commonest spelling, with its sign if it mostly has one."""
        starts, sign = self._starts(term), int(self.signed[term] > 0.5)
        starts = starts[self._words.is_signed[starts]] if sign else starts
        spans = self._words.spelling[starts[:, None] + np.arange(-sign, len(self.parts[term]))]
        spellings, uses = np.unique(spans, axis=0, return_counts=True)
        return ("" if sign else " ").join(self._words.spellings[each] for each in spellings[uses.argmax()])

    def overlaps(self, term: int, others: Sequence[int]) -> bool:
        return any(set(self.parts[term]) & set(self.parts[other]) for other in others)

    def lately(self, is_recent: Flags) -> tuple[Flags, Flags]:
        """Which terms are new, and which are clearly at least twice as common lately."""
        recent = self.voices @ is_recent.astype(float)
        # Where authors come back, common words have few new voices, and any rare one would seem to rise.
        usual = max(recent.sum() / max(self.total.sum(), 1), is_recent.mean())
        doubled = 2 * usual / (1 + usual)
        rising = (recent > doubled * self.total) & (_surprise(recent, self.total, usual) > _CLEAR / 2)
        return rising & (recent == self.total), rising


def _is_first(source: Ints, term: Ints) -> Flags:
    """Which uses of the terms are their source's first."""
    is_first = np.zeros(len(term), bool)
    is_first[np.unique(source * 2_000_003 + term, return_index=True)[1]] = True
    return is_first


def _surprise(hits: Floats, total: Floats, share: Floats | float) -> Floats:
    """The log likelihood ratio of the observed share against this one."""
    expected = np.clip(share, 1e-9, 1 - 1e-9) * total
    misses = np.maximum(total - hits, 0)
    return xlogy(hits, hits / expected) + xlogy(misses, misses / (total - expected))


def _ranked(terms: _Terms, about: Flags, rising: Flags, targets: Sequence[Target]) -> Iterator[Ints]:
    """For each target, the terms that go with it."""
    # A text about several targets is shared among them.
    shares = sparse.csr_array(about).multiply(1 / np.maximum(about.sum(axis=1), 1)[:, None])
    with_each = (terms.voices @ shares.tocsr()).tocsc()
    with_any = with_each.sum(axis=1)
    with_none = np.maximum(terms.total - with_any, 0)
    is_signed = terms.signed > 0.5
    is_name = is_signed | (terms.capitals > 0.5)
    # Ordinary words are mostly topics, so more of their voices must be about the target.
    least_share = np.where(is_signed | rising, 0, np.where(is_name, 0.25, 0.55))
    # The more terms of a kind are tried, the more of them go with a target by chance.
    tried = len(targets) * np.where(is_signed, is_signed.sum(), (~is_signed).sum())
    clear = np.maximum(_CLEAR, np.log(tried + 1))
    for place, target in enumerate(targets):
        own = with_each[:, [place]].toarray()[:, 0]
        others, usual = np.maximum(with_any - own, 0), own.sum() / max(terms.total.sum(), 1)
        goes_with = (
            (own >= FEWEST_VOICES) & (own > others) & (own > np.maximum(least_share, usual) * terms.total)
        )
        goes_with &= _surprise(own, terms.total, usual) > clear
        goes_with &= _is_rarer(others, own, _OVER_OTHERS) & _is_rarer(with_none, own, _OVER_REST)
        # A name is used in place of the aliases, so most of its texts are among the rest.
        names = [split_words(name) for name in target.spellings]
        echoes = _echoes(terms, {word for name in names for word in name[-1:]})
        # Many people share a given name, so that must also have stood beside a known one.
        echoes |= _echoes(terms, {word for name in names for word in name[:-1]}) & (own >= terms.total / 10)
        echoes &= others <= np.maximum(own, terms.total / 4)
        # A whole name, as in @anaruiz, leaves no doubt, whoever else the texts are about.
        echoes |= _echoes(terms, {"".join(name) for name in names if sum(map(str.isalpha, name)) > 1})
        echoes &= is_name & (terms.total >= FEWEST_VOICES)
        score = np.log1p(own + echoes * with_none) + 2 * np.log((own + 1) / (with_any + 2))
        score += 2 * is_name + 2 * echoes + 0.5 * is_signed + 1.5 * rising + 0.3 * terms.is_pair
        eligible = np.flatnonzero(goes_with | echoes)
        yield eligible[np.argsort(-score[eligible], kind="stable")]


def _is_rarer(elsewhere: Floats, own: Floats, times: float) -> Flags:
    """Whether each term's share of the voices elsewhere, if there are any, is so many times smaller."""
    return times * elsewhere * own.sum() <= own * elsewhere.sum()


def _echoes(terms: _Terms, words: Collection[str]) -> Flags:
    """Which terms are one of these words or, like #TeamRuiz, hold one."""
    plain = map(plain_letters, words)
    names = re.compile("|".join(re.escape(word) for word in plain if len(word) >= _SHORTEST_NAME) or "$^")

    def holds(term: int) -> bool:
        if terms.signed[term] <= 0.5:
            return bool(names.fullmatch(terms.key[term]))
        # Capitals show where its words begin: #IranDeal is not about a Rand.
        starts = _BEFORE_CAPITAL.split(terms.spelled(term)[1:])
        tails = (plain_letters("".join(starts[at:])) for at in range(len(starts)))
        return len(starts) == 1 or any(map(names.match, tails))

    return np.array([bool(names.search(key)) and holds(term) for term, key in enumerate(terms.key)], bool)
