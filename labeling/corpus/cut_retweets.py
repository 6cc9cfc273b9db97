"""Find the whole text of retweets that Twitter cut at 140 characters, so that they share its item."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from labeling.corpus.copies import RETWEET, essence

_ELLIPSES = ("…", "...")
_SHORTEST_STEM, _LONGEST_CUT = 60, 200

Texts = Callable[[], Iterable[Sequence[str]]]
TextsBeginning = Callable[[Sequence[str]], Iterable[Sequence[str]]]
"""Batches that hold every text with one of these beginnings."""


def _body(text: str) -> str:
    return text[prefix.end() :] if text[:2] == "RT" and (prefix := RETWEET.match(text)) else text


def beginning(text: str) -> str:
    return _body(text)[:_SHORTEST_STEM]


def _stem(text: str) -> str | None:
    """What a cut retweet kept, less its last word, which may be half a link or an entity."""
    if not (
        text[:2] == "RT" and text.endswith(_ELLIPSES) and len(text) <= _LONGEST_CUT and RETWEET.match(text)
    ):
        return None
    kept = _body(text).rstrip("…. ")
    stem = max(kept.rpartition(" ")[0], kept[:-30], key=len)
    return stem if len(stem) >= _SHORTEST_STEM else None


def those_cut(texts: Iterable[str]) -> list[str]:
    return [text for text in texts if text[-1:] in "…." and _stem(text)]


def opening(text: str) -> str:
    """What a cut retweet is sure to share with its original."""
    return _body(text)[:_SHORTEST_STEM]


class CutRetweets:
    """The original may come later than its retweets, so the first cut one starts a search of all texts."""

    def __init__(self, incoming: Texts, stored: TextsBeginning) -> None:
        self._incoming, self._stored = incoming, stored
        self._originals: dict[str, str] | None = None
        self.joined = 0

    def whole(self, texts: Sequence[str]) -> dict[str, str]:
        """The whole text of each that was cut, where it is known."""
        cut = [text for text in texts if text[-1:] in "…."]
        stems = {text: stem for text in set(cut) if (stem := _stem(text))}
        if not stems:
            return {}
        if self._originals is None:
            self._originals = self._search()
        found = {text: self._originals[stem] for text, stem in stems.items() if stem in self._originals}
        self.joined += sum(map(found.__contains__, cut))
        return found

    def _search(self) -> dict[str, str]:
        stems = {stem for texts in self._incoming() for stem in map(_stem, texts) if stem}
        lengths = defaultdict(set)
        for stem in stems:
            lengths[stem[:_SHORTEST_STEM]].add(len(stem))
        originals: dict[str, str] = {}
        for texts in chain(self._stored(list(lengths)), self._incoming()):
            for text in texts:
                body = _body(text)
                for length in lengths.get(body[:_SHORTEST_STEM], ()):
                    if (stem := body[:length]) not in stems or _stem(text):
                        continue
                    # Of two tweets that begin alike, nobody can tell which was retweeted.
                    if originals.setdefault(stem, body) != body and essence(originals[stem]) != essence(body):
                        stems.remove(stem)
        return {stem: body for stem, body in originals.items() if stem in stems}
