"""The sparse features of `auto`, kept in factors.

A text's character n-grams are the sum of its words' n-grams, so they are computed once per distinct
word. `texts×words @ (words×grams @ weights)` then trains without ever building texts×grams.
`folded.py` scores new texts.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from training.text.grams import (
    Grams,
    character_grams,
    document_frequency,
    inverse_frequency,
    rarity,
    scale_rows,
    word_grams,
)
from training.text.hashing import hash_pair, hash_words
from training.text.languages import SENTENCE_ENDS, negated
from training.text.lexicon import Scorer
from training.text.mentions import Targets, find_mentions
from training.text.tokens import Tokens, tokenize
from training.text.tweets import Tweets

ORDERS = (2, 3, 4, 5)
_NEAR = 4
# Character n-grams take far more memory than their words, so they are made for this many at a time.
AT_ONCE = 2000
CONTEXT_WEIGHT = 0.6
QUOTED_WEIGHT = 1.0
_CUE_WEIGHT = 0.3
# Salts that keep the kinds of context feature apart.
_NEGATED, _NEAR_OWN, _NEAR_OTHER, _QUOTED, _UNDER_PRAISE, _UNDER_BLAME = range(1, 7)


@dataclass(frozen=True)
class Reading:
    """What a batch says, before any vocabulary is applied."""

    tokens: Tokens
    context: list[Grams]  # Words, word pairs, and words in relation to a negation or a target.
    quoted: list[Grams]  # What the quoted or parent texts add, if there are any.
    cues: np.ndarray  # A few dense columns: lexicon counts and tone.


@dataclass(frozen=True)
class Features:
    """The matrix `[words @ spelling, context, cues]`, as a linear operator."""

    words: sparse.csr_array
    spelling: sparse.csr_array
    context: sparse.csr_array
    cues: np.ndarray

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        parts = [self.spelling.T @ (self.words.T @ values), self.context.T @ values, self.cues.T @ values]
        return np.vstack(parts)

    def kernel(self) -> Callable[[np.ndarray], np.ndarray]:
        """The matrix times `transposed_times(values)`, in which most columns only add to the diagonal."""
        spelling, word_diagonal = _shared(self.spelling)
        by_row, diagonal = _shared(self.context)
        context = by_row.tocsc()  # It is wide, so this way the scattered reads go to the smaller array.

        def times(values: np.ndarray) -> np.ndarray:
            by_word = self.words.T @ values
            by_word = spelling @ (spelling.T @ by_word) + word_diagonal * by_word
            result = self.words @ by_word + diagonal * values
            return result + context @ (context.T @ values) + self.cues @ (self.cues.T @ values)

        return times


def read(tweets: Tweets, language: str, targets: Targets | None, scorer: Scorer) -> Reading:
    tokens = tokenize(tweets.text)
    is_negated = negated(tokens, language)
    polarity = np.sign(scorer.scores(tokens))
    plain = np.where(is_negated, 0, polarity)
    cues = [plain > 0, plain < 0, is_negated & (polarity > 0), is_negated & (polarity < 0)]
    cues += [is_negated, tokens.among("!"), tokens.among("?")]
    context = [word_grams(tokens), word_grams(tokens, 2), _marked(tokens, is_negated, _NEGATED)]

    own, other = find_mentions(tokens, tweets.target, targets)
    near_own, near_other = _sides(tokens, own, other)
    context += [_marked(tokens, near_own, _NEAR_OWN), _marked(tokens, near_other, _NEAR_OTHER)]
    cues += [near & (plain == sign) for near in (near_own, near_other) for sign in (1, -1)]
    # The same words may praise one candidate and attack another, so each target has its own copy of them.
    has_target = tweets.target != ""
    target_hashes = hash_words(tweets.target)
    aimed = has_target[tokens.row]
    rows = tokens.row[aimed]
    context.append(Grams(rows, hash_pair(tokens.hashes[aimed], target_hashes[rows]), len(tweets)))
    context.append(Grams(np.flatnonzero(has_target), hash_pair(target_hashes[has_target], 0), len(tweets)))
    quoted = _quoted_grams(tokens, tokenize(tweets.quoted), language, scorer) if any(tweets.context) else []

    counts = np.column_stack([np.bincount(tokens.row[cue], minlength=len(tweets)) for cue in cues])
    return Reading(tokens, context, quoted, np.sqrt(counts))


def learn_vocabulary(reading: Reading) -> tuple[dict[str, np.ndarray], Features]:
    """What there is to store about a training set, and its features."""
    words = _word_presence(reading.tokens)
    spelling_hashes, spelling = character_grams(reading.tokens.words, ORDERS).count_all()
    context_hashes, context = Grams.joined(reading.context).count_all()
    by_text = (words[start : start + AT_ONCE] @ spelling for start in range(0, words.shape[0], AT_ONCE))
    learnt = {
        "spelling_hashes": spelling_hashes,
        "spelling_idf": rarity(sum(map(document_frequency, by_text)), words.shape[0]),
        "context_hashes": context_hashes,
        "context_idf": inverse_frequency(context),
        "cue_means": reading.cues.mean(axis=0),
    }
    # Distinct words share few n-grams, so the squared length of a text is close to the sum of its words'.
    scale_rows(words, 1 / np.sqrt(words @ _weigh(spelling, learnt["spelling_idf"]) + 1))
    scale_rows(context, CONTEXT_WEIGHT / np.sqrt(_weigh(context, learnt["context_idf"]) + 1))
    if reading.quoted:
        learnt["quoted_hashes"], quoted = Grams.joined(reading.quoted).count_all()
        learnt["quoted_idf"] = inverse_frequency(quoted)
        # Scaled apart, so that a long quote does not weaken the tweet's own words.
        scale_rows(quoted, QUOTED_WEIGHT / np.sqrt(_weigh(quoted, learnt["quoted_idf"]) + 1))
        context = sparse.hstack([context, quoted], "csr")
    return learnt, Features(words, spelling, context, centred_cues(reading, learnt))


def centred_cues(reading: Reading, learnt: dict[str, np.ndarray]) -> np.ndarray:
    """With a last column of ones, which gives an intercept."""
    cues = _CUE_WEIGHT * (reading.cues - learnt["cue_means"])
    return np.column_stack([cues, np.ones(len(cues))]).astype(np.float32)


def _weigh(counts: sparse.csr_array, idf: np.ndarray) -> np.ndarray:
    """Puts IDF weights in place of the counts, and returns each row's squared length."""
    counts.data = idf[counts.indices]
    return counts.power(2).sum(axis=1)


def _shared(matrix: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    """The columns that several rows use, and each row's squared length in the other columns."""
    frequency = document_frequency(matrix)
    # With the commonest together, they stay in the processor's cache.
    shared = np.argsort(-frequency, kind="stable")[: (frequency > 1).sum()]
    return matrix[:, shared], (matrix.power(2) @ (frequency == 1).astype(np.float32))[:, None]


def _word_presence(tokens: Tokens) -> sparse.csr_array:
    cells = (tokens.row.astype(np.int32), tokens.word.astype(np.int32))
    shape = (tokens.n_rows, len(tokens.words))
    matrix = sparse.csr_array((np.ones(len(tokens.row), np.float32), cells), shape)
    matrix.data[:] = 1
    return matrix


def _marked(tokens: Tokens, mask: np.ndarray, salt: int) -> Grams:
    return Grams(tokens.row[mask], hash_pair(tokens.hashes[mask], salt), tokens.n_rows)


def _quoted_grams(tokens: Tokens, quoted: Tokens, language: str, scorer: Scorer) -> list[Grams]:
    """The quoted words, and the tweet's own by the quote's tone: "so true" takes the quote's side."""
    polarity = np.where(negated(quoted, language), 0, np.sign(scorer.scores(quoted)))
    tone = np.bincount(quoted.row, polarity, quoted.n_rows)[tokens.row]
    return [
        Grams(quoted.row, hash_pair(quoted.hashes, _QUOTED), quoted.n_rows),
        _marked(tokens, tone > 0, _UNDER_PRAISE),
        _marked(tokens, tone < 0, _UNDER_BLAME),
    ]


def _sides(tokens: Tokens, own: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tokens closest to a mention of the item's own target, and those closest to another's."""
    near_own, near_other = own.copy(), other.copy()
    if own.any() or other.any():
        sentence = tokens.segments(SENTENCE_ENDS)
        mentions = ((near_own, np.flatnonzero(own)), (near_other, np.flatnonzero(other)))
        # What is said about someone usually follows the name, so the word after beats the word before.
        for step in sorted(range(-_NEAR, _NEAR + 1), key=lambda step: -2 * step if step < 0 else step)[1:]:
            for near, starts in mentions:
                reached = np.clip(starts + step, 0, len(own) - 1)
                free = (sentence[reached] == sentence[starts]) & ~near_own[reached] & ~near_other[reached]
                near[reached[free]] = True
    return near_own, near_other
