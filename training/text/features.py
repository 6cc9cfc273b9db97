"""The sparse features of `auto`, kept in factors.

A text's character n-grams are the sum of its words' n-grams, so they are computed once per distinct
word. `texts×words @ (words×grams @ weights)` then scores a batch without ever building texts×grams.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from training.text.grams import Grams, character_grams, inverse_frequency, word_grams
from training.text.languages import SENTENCE_ENDS, negated
from training.text.lexicon import Scorer
from training.text.mentions import Targets, find_mentions
from training.text.tokens import Tokens, combine, hash_strings, tokenize
from training.text.tweets import Tweets

_ORDERS = (2, 3, 4, 5)
_NEAR = 4
_CONTEXT_WEIGHT = 0.6
_CUE_WEIGHT = 0.3
# Salts that keep the kinds of context feature apart.
_NEGATED, _NEAR_OWN, _NEAR_OTHER = 1, 2, 3


@dataclass(frozen=True)
class Reading:
    """What a batch says, before any vocabulary is applied."""

    tokens: Tokens
    spelling: Grams  # Character n-grams of each distinct word.
    context: Grams  # Words, word pairs, and words in relation to a negation or a target.
    cues: np.ndarray  # A few dense columns: lexicon counts and tone.


@dataclass(frozen=True)
class Features:
    """The matrix `[words @ spelling, context, cues]`, as a linear operator."""

    words: sparse.csr_array
    spelling: sparse.csr_array
    context: sparse.csr_array
    cues: np.ndarray

    def times(self, weights: np.ndarray) -> np.ndarray:
        spelling, context, cues = np.split(
            weights, np.cumsum([self.spelling.shape[1], self.context.shape[1]])
        )
        return self.words @ (self.spelling @ spelling) + self.context @ context + self.cues @ cues

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        parts = [self.spelling.T @ (self.words.T @ values), self.context.T @ values, self.cues.T @ values]
        return np.vstack(parts)


def read(tweets: Tweets, language: str, targets: Targets | None, scorer: Scorer) -> Reading:
    tokens = tokenize(tweets.text)
    is_negated = negated(tokens, language)
    polarity = np.sign(scorer.scores(tokens))
    plain = np.where(is_negated, 0, polarity)
    cues = [plain > 0, plain < 0, is_negated & (polarity > 0), is_negated & (polarity < 0)]
    cues += [is_negated, tokens.among("!"), tokens.among("?")]
    context = [word_grams(tokens, (1, 2)), _marked(tokens, is_negated, _NEGATED)]

    own, other = find_mentions(tokens, tweets.target, targets)
    near_own, near_other = _sides(tokens, own, other)
    context += [_marked(tokens, near_own, _NEAR_OWN), _marked(tokens, near_other, _NEAR_OTHER)]
    cues += [near & (plain == sign) for near in (near_own, near_other) for sign in (1, -1)]
    # The same words may praise one candidate and attack another, so each target has its own copy of them.
    has_target = tweets.target != ""
    target_keys = hash_strings(tweets.target)
    aimed = has_target[tokens.row]
    rows = tokens.row[aimed]
    context.append(Grams(rows, combine(tokens.keys[aimed], target_keys[rows]), len(tweets)))
    context.append(Grams(np.flatnonzero(has_target), combine(target_keys[has_target], 0), len(tweets)))

    counts = np.column_stack([np.bincount(tokens.row[cue], minlength=len(tweets)) for cue in cues])
    return Reading(tokens, character_grams(tokens.words, _ORDERS), Grams.joined(context), np.sqrt(counts))


def learn_vocabulary(reading: Reading) -> dict[str, np.ndarray]:
    spelling_keys, spelling = reading.spelling.count_all()
    context_keys, context = reading.context.count_all()
    return {
        "spelling_keys": spelling_keys,
        "spelling_idf": inverse_frequency(_word_presence(reading.tokens) @ spelling),
        "context_keys": context_keys,
        "context_idf": inverse_frequency(context),
        "cue_means": reading.cues.mean(axis=0),
    }


def featurize(reading: Reading, vocabulary: dict[str, np.ndarray]) -> Features:
    spelling, word_energy = _weigh(reading.spelling, vocabulary["spelling_keys"], vocabulary["spelling_idf"])
    context, energy = _weigh(reading.context, vocabulary["context_keys"], vocabulary["context_idf"])
    words = _word_presence(reading.tokens)
    cues = _CUE_WEIGHT * (reading.cues - vocabulary["cue_means"])
    return Features(
        # Distinct words share few n-grams, so the squared length of a text is close to the sum of its words'.
        _scale_rows(words, 1 / np.sqrt(words @ word_energy + 1)),
        spelling,
        _scale_rows(context, _CONTEXT_WEIGHT / np.sqrt(energy + 1)),
        np.column_stack([cues, np.ones(len(cues))]).astype(np.float32),  # The ones give an intercept.
    )


def _weigh(grams: Grams, keys: np.ndarray, idf: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """IDF weights, and each row's squared length.

    Unknown grams count toward the length as the rarest known ones do. Otherwise new texts would be
    scaled up against training texts, and held-out scores would not calibrate them.
    """
    matrix = grams.count(keys)
    unknown = np.bincount(grams.row, minlength=grams.n_rows) - matrix.sum(axis=1)
    matrix.data = idf[matrix.indices]
    return matrix, matrix.power(2).sum(axis=1) + unknown * idf.max(initial=1) ** 2


def _word_presence(tokens: Tokens) -> sparse.csr_array:
    cells = (tokens.row.astype(np.int32), tokens.word.astype(np.int32))
    matrix = sparse.csr_array(
        (np.ones(len(tokens.row), np.float32), cells), (tokens.n_rows, len(tokens.words))
    )
    matrix.data[:] = 1
    return matrix


def _scale_rows(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    matrix.data *= np.repeat(factors.astype(np.float32), np.diff(matrix.indptr))
    return matrix


def _marked(tokens: Tokens, mask: np.ndarray, salt: int) -> Grams:
    return Grams(tokens.row[mask], combine(tokens.keys[mask], salt), tokens.n_rows)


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
