"""TASS: the 25 least correlated of many logistic systems, combined by mean probability."""

from collections.abc import Iterator
from itertools import product
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from training.linear import capped_iterations, linear_scores, search_plan, vote_shares
from training.recipe import FOLDS, Progress, Recipe
from training.text.grams import (
    Grams,
    character_grams,
    document_frequency,
    inverse_frequency,
    listed_tokens,
    tf_idf,
)
from training.text.hashing import Vocabulary, hash_pair
from training.text.languages import negated, negations
from training.text.tass import normalize, surface_features
from training.text.tweets import Tweets

# A system is a choice of word n-grams, character n-grams, negation marking, lexicon features and cost.
_GRID: dict[str, tuple[Any, ...]] = {
    "words": (1, 2, 3),
    "characters": ("", "2-4", "3-5"),
    "negation": (True, False),
    "lexicon": (True, False),
    "C": (0.5, 2, 8),
}
_SHORTLIST = 50
_SEARCH_ROWS = 1500
_MAX_GRAMS = 30_000
_BATCH = 4000
_SURFACE_WEIGHT = 0.3

System = dict[str, Any]
Blocks = dict[str, sparse.csr_array]


class Tass(Recipe):
    members: ClassVar[int] = 25
    by_vote: ClassVar[bool] = False

    def _search(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        rows, splits = search_plan(tweets, y, self.seed, _SEARCH_ROWS, FOLDS)
        blocks, y = self._blocks(tweets[rows], {}), y[rows]
        systems = [dict(zip(_GRID, values, strict=True)) for values in product(*_GRID.values())]
        predicted = np.zeros((len(systems), len(y)), int)
        for number, system in enumerate(systems):
            progress(number / len(systems))
            matrix = _matrix(blocks, system)
            for train, test in splits:
                weights = self._fit_system(matrix[train], y[train], system)
                predicted[number, test] = linear_scores(matrix[test], weights).argmax(axis=1)
        best = np.argsort(-(predicted == y).mean(axis=1), kind="stable")[:_SHORTLIST]
        chosen = least_correlated(predicted[best], len(self.classes_), self.members)
        return {"systems": [systems[number] for number in best[chosen]]}

    def _fit(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        state: dict[str, Any] = {}
        blocks = self._blocks(tweets, state)
        for number, system in enumerate(self.choices_["systems"]):
            progress(number / self.members)
            weights = self._fit_system(_matrix(blocks, system), y, system)
            state[f"system {number}"] = weights.astype(np.float16)
        return state

    def _probabilities(self, tweets: Tweets) -> np.ndarray:
        parts = []
        for batch in tweets.batches(_BATCH):
            members = np.array(list(self._member_probabilities(self._blocks(batch, self.state_))))
            mean = members.mean(axis=0)
            parts.append(
                vote_shares(members.argmax(axis=2), len(self.classes_), mean) if self.by_vote else mean
            )
        return np.vstack(parts)

    def _member_probabilities(self, blocks: Blocks) -> Iterator[np.ndarray]:
        for number, system in enumerate(self.choices_["systems"]):
            weights = self.state_[f"system {number}"].astype(np.float32)
            odds = expit(linear_scores(_matrix(blocks, system), weights).astype(float)) + 1e-12
            yield odds / odds.sum(axis=1, keepdims=True)

    def _fit_system(self, matrix: sparse.csr_array, y: np.ndarray, system: System) -> np.ndarray:
        """One logistic regression for each label against the rest."""
        weights = np.zeros((matrix.shape[1] + 1, len(self.classes_)), np.float32)
        weights[-1] = -1e4
        matrix = matrix.astype(float)
        for label in np.unique(y):
            model = LogisticRegression(
                C=system["C"], solver="liblinear", dual=True, tol=0.1, random_state=self.seed
            )
            with capped_iterations():
                model.fit(matrix, y == label)
            weights[:, label] = np.append(model.coef_, model.intercept_)
        return weights

    def _blocks(self, tweets: Tweets, state: dict[str, Any]) -> Blocks:
        """Every kind of feature that a system may use. An empty `state` is filled with the vocabularies."""
        documents = [normalize(text) for text in tweets.text]
        tokens = listed_tokens(documents)
        is_negated = negated(tokens, self.language)
        polarity = np.sign(self._scorer().scores(tokens))
        surface = [surface_features(tweets.text, documents), tokens.total(negations(tokens, self.language))]
        blocks = {"surface": _dense_block(surface)}
        grams = {}
        for negation in _GRID["negation"]:
            signs = np.where(is_negated & negation, -polarity, polarity)
            blocks[f"lexicon {negation}"] = _dense_block([tokens.total(signs > 0), tokens.total(signs < 0)])
            for order in _GRID["words"]:
                runs = []
                for length in range(1, order + 1):
                    starts, hashes = tokens.runs(length)
                    marked = is_negated[starts + length - 1] & negation
                    hashes = np.where(marked, hash_pair(hashes, 1), hashes)
                    runs.append(Grams(tokens.row[starts], hashes, len(tweets)))
                grams[f"words {order} {negation}"] = Grams.joined(runs)
        strings = [" ".join(words) for words in documents]
        grams["characters 2-4"] = character_grams(strings, (2, 3, 4))
        grams["characters 3-5"] = character_grams(strings, (3, 4, 5))
        for name, found in grams.items():
            if f"{name} hashes" not in state:
                hashes, counts = found.count_all()
                frequency = document_frequency(counts)
                kept = np.argsort(-frequency, kind="stable")[: min(_MAX_GRAMS, (frequency > 1).sum())]
                state[f"{name} hashes"], state[f"{name} idf"] = hashes[kept], inverse_frequency(counts)[kept]
            blocks[name] = tf_idf(found.count(Vocabulary(state[f"{name} hashes"])), state[f"{name} idf"])
        return blocks


def least_correlated(predicted: np.ndarray, n_classes: int, count: int) -> list[int]:
    """Start from the first system, and keep adding the one least correlated with those chosen."""
    answers = np.eye(n_classes)[predicted]
    answers = (answers - answers.mean(axis=1, keepdims=True)).reshape(len(predicted), -1)
    answers /= np.linalg.norm(answers, axis=1, keepdims=True) + 1e-12
    correlation = np.abs(answers @ answers.T)
    chosen = [0]
    while len(chosen) < min(count, len(predicted)):
        total = correlation[chosen].sum(axis=0)
        total[chosen] = np.inf
        chosen.append(int(total.argmin()))
    return chosen


def _dense_block(columns: list[np.ndarray]) -> sparse.csr_array:
    return sparse.csr_array(_SURFACE_WEIGHT * np.log1p(np.column_stack(columns), dtype=np.float32))


def _matrix(blocks: Blocks, system: System) -> sparse.csr_array:
    names = ["surface", f"words {system['words']} {system['negation']}"]
    if system["characters"]:
        names.append(f"characters {system['characters']}")
    if system["lexicon"]:
        names.append(f"lexicon {system['negation']}")
    return sparse.hstack([blocks[name] for name in names], format="csr")


RECIPE = Tass
