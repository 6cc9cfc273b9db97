"""Netherlands: the 1,000 most frequent words, eight models compared, and a vote of the best five."""

import re
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from training.linear import capped_iterations, require_features, search_plan, vote_shares
from training.recipe import Progress, Recipe
from training.text.grams import Grams, listed_tokens, word_grams
from training.text.hashing import Vocabulary
from training.text.languages import stop_words
from training.text.tokens import URL
from training.text.tweets import Tweets

_WORDS = 1000
_VOTERS = 5
_FOLDS = 10
_SEARCH_ROWS = 2000
_LINK_NOISE = frozenset({"http", "https", "www", "html", "htm", "php", "com", "org", "net", "nl", "amp"})
_WORD = re.compile(r"[^\W_]{2,}")
_SHORT_LINK = re.compile(r"https?://t\.co/\S+")
_LDA, _BAYES = "linear discriminant analysis", "Gaussian naive Bayes"


class Netherlands(Recipe):
    reads_links = True

    def _search(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        rows, splits = search_plan(tweets, y, self.seed, _SEARCH_ROWS, _FOLDS)
        counts, y = self._frequent_words(tweets[rows])[1], y[rows]
        correct = dict.fromkeys(self._candidates(len(y)), 0.0)
        for done, (train, test) in enumerate(splits):
            for name, model in self._candidates(len(train)).items():
                progress(done / len(splits))
                if _fit_member(name, model, counts[train], y[train]):
                    correct[name] += (_vote(name, model, counts[test]) == y[test]).sum()
        accuracy = {name: round(float(hits) / len(y), 3) for name, hits in correct.items()}
        return {"voters": sorted(accuracy, key=lambda name: -accuracy[name])[:_VOTERS], "accuracy": accuracy}

    def _fit(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        # Trees and networks have no safe file form, so the state is what they are fitted on.
        progress(0)
        hashes, counts = self._frequent_words(tweets)
        return {"hashes": hashes, "counts": counts, "y": y}

    def _probabilities(self, tweets: Tweets) -> np.ndarray:
        counts = self._words(tweets).count(Vocabulary(self.state_["hashes"]))
        votes = [_vote(name, model, counts) for name, model in self._once("voters", self._fit_voters).items()]
        # A tie, possible with more than two labels, goes to the voter that cross-validated best.
        return vote_shares(np.array(votes), len(self.classes_), np.eye(len(self.classes_))[votes[0]])

    def _fit_voters(self) -> dict[str, Any]:
        counts, y = self.state_["counts"], self.state_["y"]
        models, voters = self._candidates(len(y)), self.choices_["voters"]
        return {name: models[name] for name in voters if _fit_member(name, models[name], counts, y)}

    def _candidates(self, n_rows: int) -> dict[str, Any]:
        return {
            "logistic regression": LogisticRegression(),
            "support vector machine": SVC(),
            "random forest": RandomForestClassifier(random_state=self.seed),
            "neural network": MLPClassifier(max_iter=60, random_state=self.seed),
            "decision tree": DecisionTreeClassifier(random_state=self.seed),
            _BAYES: GaussianNB(),
            _LDA: LinearDiscriminantAnalysis(),
            "nearest neighbours": KNeighborsClassifier(min(5, n_rows)),
        }

    def _frequent_words(self, tweets: Tweets) -> tuple[np.ndarray, sparse.csr_array]:
        hashes, counts = self._words(tweets).count_all()
        require_features(counts)
        frequent = np.argsort(-counts.sum(axis=0), kind="stable")[:_WORDS]
        return hashes[frequent], counts[:, frequent].sorted_indices()

    def _words(self, tweets: Tweets) -> Grams:
        stops = stop_words(self.language) | _LINK_NOISE
        documents = []
        for text, author, link_words in zip(tweets.text, tweets.author, tweets.link_words, strict=True):
            # An importer has already turned links into words. In raw text, a full link gives its own.
            text = (URL if link_words else _SHORT_LINK).sub(" ", text)
            words = _WORD.findall(f"{text} {author} {link_words}".lower())
            documents.append([word for word in words if word not in stops])
        return word_grams(listed_tokens(documents))


def _fit_member(name: str, model: Any, counts: sparse.csr_array, y: np.ndarray) -> bool:
    """False where the data is too little for this kind of model."""
    dense = name in (_LDA, _BAYES)
    if dense and not any(counts[y == label].toarray().std(axis=0).any() for label in np.unique(y)):
        return False
    with capped_iterations(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(counts.toarray() if dense else counts, y)
    return True


def _vote(name: str, model: Any, counts: sparse.csr_array) -> np.ndarray:
    return model.predict(counts.toarray() if name in (_LDA, _BAYES) else counts)


RECIPE = Netherlands
