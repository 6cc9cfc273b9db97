"""Chile: stems, TF-IDF and a support vector machine chosen by grid search."""

from itertools import combinations, product
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.svm import SVC

from training.linear import capped_iterations, search_plan
from training.recipe import FOLDS, Progress, Recipe
from training.text.chile import features, learn_features
from training.text.tweets import Tweets

_COSTS = (1, 10, 100, 1000)
_KERNELS = [("linear", 1.0), *product(("rbf", "poly"), (1e-2, 1e-3, 1e-4))]
_SEARCH_ROWS = 3000
_MAX_ITERATIONS = 500_000
_KERNEL_ROWS = 1000


class Chile(Recipe):
    def _search(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        rows, splits = search_plan(tweets, y, self.seed, _SEARCH_ROWS, FOLDS)
        matrix, y = learn_features(tweets.text[rows], self.language)[0], y[rows]
        results = []
        for done, (kernel, gamma) in enumerate(_KERNELS):
            gram = _kernel(matrix, matrix, kernel, gamma)
            correct = dict.fromkeys(_COSTS, 0)
            for train, test in splits:
                progress(done / len(_KERNELS))
                inner, outer = gram[np.ix_(train, train)], gram[np.ix_(test, train)]
                for cost in _COSTS:
                    svm = _fit_svm(inner, y[train], kernel="precomputed", C=cost)
                    correct[cost] += (svm.predict(outer) == y[test]).sum()
            results += [(correct[cost], {"kernel": kernel, "gamma": gamma, "C": cost}) for cost in _COSTS]
        return max(results, key=lambda result: result[0])[1]

    def _fit(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        progress(0)
        matrix, state = learn_features(tweets.text, self.language)
        svm = _fit_svm(matrix, y, degree=2, **self.choices_)
        # libsvm packs each pair's coefficients into shared rows. Unpack them to one column a pair.
        dual, owner = svm.dual_coef_.toarray(), y[svm.support_]
        pairs = combinations(range(len(self.classes_)), 2)
        columns = [np.where(owner == a, dual[b - 1], 0) + np.where(owner == b, dual[a], 0) for a, b in pairs]
        sign = -1 if len(columns) == 1 else 1  # scikit-learn flips the sign of a two-class machine.
        return state | {
            "support": matrix[svm.support_],
            "dual": sign * np.column_stack(columns),
            "intercept": sign * svm.intercept_,
        }

    def _probabilities(self, tweets: Tweets) -> np.ndarray:
        state, kernel, gamma = self.state_, self.choices_["kernel"], self.choices_["gamma"]
        matrix = features(tweets.text, self.language, state)
        if kernel == "linear":
            margins = matrix @ (state["support"].T @ state["dual"])
        else:
            blocks = (matrix[start : start + _KERNEL_ROWS] for start in range(0, len(tweets), _KERNEL_ROWS))
            margins = np.vstack(
                [_kernel(block, state["support"], kernel, gamma) @ state["dual"] for block in blocks]
            )
        margins = margins + state["intercept"]
        wins, strength = np.zeros((2, len(tweets), len(self.classes_)))
        for margin, (a, b) in zip(margins.T, combinations(range(len(self.classes_)), 2), strict=True):
            wins[:, a] += margin > 0
            wins[:, b] += margin <= 0
            strength[:, a] += np.log(expit(2 * margin) + 1e-9)
            strength[:, b] += np.log(expit(-2 * margin) + 1e-9)
        # The pairwise vote names the label. The margins say how sure it is, and break ties.
        probabilities = softmax(strength, axis=1)
        rows, likeliest = np.arange(len(tweets)), probabilities.argmax(axis=1)
        winner = (wins + probabilities / 2).argmax(axis=1)
        top = probabilities[rows, likeliest]
        probabilities[rows, likeliest] = probabilities[rows, winner]
        probabilities[rows, winner] = top
        return probabilities


def _fit_svm(matrix: Any, y: np.ndarray, **settings: Any) -> SVC:
    with capped_iterations():
        return SVC(max_iter=_MAX_ITERATIONS, **settings).fit(matrix, y)


def _kernel(left: sparse.csr_array, right: sparse.csr_array, kernel: str, gamma: float) -> np.ndarray:
    dots = (left @ right.T).toarray().astype(float)
    if kernel == "rbf":
        distances = left.power(2).sum(axis=1)[:, None] + right.power(2).sum(axis=1) - 2 * dots
        return np.exp(-gamma * distances)
    return (gamma * dots) ** 2 if kernel == "poly" else dots


RECIPE = Chile
