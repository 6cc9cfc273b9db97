"""What all recipes share: the scikit-learn interface, and fitted state that is only arrays and JSON."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from labeling.assignment import random_keys
from labeling.corpus.copies import text_hashes
from labeling.errors import InputError
from labeling.labels import PRESETS, Label, label_named
from training.text.lexicon import Lexicon, Scorer
from training.text.mentions import Targets
from training.text.tweets import Tweets

# Called with the share of a step that is done. It may raise to cancel the work.
Progress = Callable[[float], None]
FOLDS = 5
BATCH = 20_000
# Raise this when features, hashes or a recipe's state change, so that older models are fitted again.
FORMAT = 2


def no_progress(share: float) -> None:
    pass


def part_of(progress: Progress, start: float, end: float) -> Progress:
    return lambda share: progress(start + share * (end - start))


def copy_groups(tweets: Tweets, seed: int) -> np.ndarray:
    """A random number below 2**31 for each tweet, which copies share and which no label affects."""
    return (random_keys(text_hashes(tweets.text.tolist()).view(np.uint64), seed) * 2**31).astype(np.int64)


class Recipe(ClassifierMixin, BaseEstimator):
    """A classifier of raw text. `X` is a list of texts, or a table with `text` and optionally `target`,
    `context`, `author` and `link_words`.

    A recipe fills in `_fit` and `_probabilities`, and `_search` if it has settings to choose. It keeps what
    it learns in `state_`, as arrays, which is why a stored model can be loaded without running any code.
    """

    needs_labels: ClassVar[bool] = True
    # Whether the server combines it with other machines' predictions.
    takes_sources: ClassVar[bool] = False
    # Whether it reads `link_words`. A folder is scored faster without them.
    reads_links: ClassVar[bool] = False
    # The server trains on a random part of a larger gold set, which bounds time and memory.
    most_labels: ClassVar[int] = 10_000
    # Whether every text goes through a transformer, even in a large corpus.
    encodes_everything: ClassVar[bool] = False
    # The part of a fit's time that goes to `_search`, where there is something to choose.
    _search_share: ClassVar[float] = 0.7

    def __init__(
        self,
        language: str = "en",
        seed: int = 0,
        targets: Targets | None = None,
        lexicon: Lexicon | None = None,
        labels: Sequence[Label] | None = None,
    ) -> None:
        self.language = language
        self.seed = seed
        self.targets = targets
        self.lexicon = lexicon
        self.labels = labels

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2].replace("_", "-")

    def fit(self, X: Any, y: Any = None, unlabelled: Any = (), progress: Progress = no_progress) -> Self:
        """`unlabelled` is more of the same corpus, for recipes that can learn from it."""
        tweets = Tweets.of(X)
        self.classes_, codes = self._encode_labels(y, len(tweets))
        self.format_ = FORMAT
        self._prepared: dict[str, Any] = {"unlabelled": Tweets.of(unlabelled)}
        self.choices_ = self._search(tweets, codes, part_of(progress, 0, self._search_share))
        self.state_ = self._fit(
            tweets, codes, part_of(progress, self._search_share if self.choices_ else 0, 1)
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, msg="This %(name)s is not fitted, or another release fitted it. Call fit.")
        parts = [self._probabilities(batch) for batch in Tweets.of(X).batches(BATCH)]
        return np.vstack(parts) if parts else np.empty((0, len(self.classes_)))

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def quick(self) -> "Recipe":
        """This model in the form that suits a large corpus."""
        return self

    def held_out(self, tweets: Tweets, y: np.ndarray, progress: Progress = no_progress) -> np.ndarray:
        """Probabilities for the training data, each from a refit that saw neither the tweet nor a copy."""
        if "held out" in self.state_:
            return self.state_["held out"]
        folds = copy_groups(tweets, self.seed) % FOLDS
        probabilities = np.zeros((len(tweets), len(self.classes_)))
        for fold in np.unique(folds):
            out = folds == fold
            step = part_of(progress, fold / FOLDS, (fold + 1) / FOLDS)
            probabilities[out] = self.refit_and_predict(tweets[~out], y[~out], tweets[out], step)
        self.state_["held out"] = probabilities
        return probabilities

    def refit_and_predict(
        self, tweets: Tweets, y: np.ndarray, others: Tweets, progress: Progress = no_progress
    ) -> np.ndarray:
        """Fit a copy with the settings already chosen. The columns stay those of this model."""
        if not self.needs_labels:
            return self.predict_proba(others)
        probabilities = np.zeros((len(others), len(self.classes_)))
        present, codes = np.unique(y, return_inverse=True)
        columns = np.searchsorted(self.classes_, present)
        if len(present) < 2:
            probabilities[:, columns if len(present) else slice(None)] = 1
            return probabilities / probabilities.sum(axis=1, keepdims=True)
        refit = copy.copy(self)
        refit.classes_ = present
        refit._prepared = {"lexicon": self._scorer(), "refit": True}
        refit.state_ = refit._fit(tweets, codes, progress)
        probabilities[:, columns] = refit.predict_proba(others)
        return probabilities

    def __sklearn_is_fitted__(self) -> bool:
        """A model that a notebook pickled under another release would answer from the wrong features."""
        return getattr(self, "format_", None) == FORMAT

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def _search(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        return {}

    def _fit(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        raise NotImplementedError

    def _probabilities(self, tweets: Tweets) -> np.ndarray:
        raise NotImplementedError

    def _encode_labels(self, y: Any, n_tweets: int) -> tuple[np.ndarray, np.ndarray]:
        given = np.array([] if y is None else list(y))
        if y is not None and len(given) != n_tweets:
            raise InputError(f"There are {n_tweets:,} texts but {len(given):,} labels.")
        if not self.needs_labels and (self.labels or not len(given)):
            classes = np.unique([label.name for label in self.labels or self._default_labels()])
            return classes, np.searchsorted(classes, given.astype(str))
        classes, codes = np.unique(given, return_inverse=True)
        if len(classes) < 2:
            raise InputError("Training needs examples of at least two labels.")
        return classes, codes

    def _default_labels(self) -> Sequence[Label]:
        return PRESETS["sentiment"]

    def _meanings(self) -> list[Label]:
        """What each class stands for: the study's own labels, or the usual meaning of its name."""
        numbers = [Label(str(sign), str(sign), sign) for sign in (-1, 1)]
        known = {label.name: label for label in self.labels or (*PRESETS["tass"], *numbers)}
        return [known.get(str(name)) or label_named(str(name)) for name in self.classes_]

    def _once(self, name: str, build: Callable[[], Any]) -> Any:
        """Something derived from the parameters or the state, which is not worth storing."""
        if name not in self._prepared:
            self._prepared[name] = build()
        return self._prepared[name]

    def _scorer(self) -> Scorer:
        return self._once("lexicon", lambda: Scorer(self.lexicon or {}, self.language))
