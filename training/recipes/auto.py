"""The default: character and word features, a lexicon and the target, with the encoder if installed.

A ridge classifier with balanced classes, calibrated on its own held-out scores. With the encoder there are
two: a teacher that reads sentence vectors too, and a sparse student that learns from the gold and from the
teacher's scores on unlabelled tweets. The student serves corpora that are too large to encode.
"""

import copy
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from labeling.labels import Label
from training.recipe import FOLDS, Progress, Recipe, copy_groups, no_progress, part_of
from training.ridge import balanced_weights, calibrate, solve_ridge
from training.text.encoder import EncoderUnavailable, configured_encoder, shared_encoder
from training.text.features import Features, Reading, learn_vocabulary, read
from training.text.folded import Folded
from training.text.lexicon import Lexicon
from training.text.mentions import Targets
from training.text.tweets import Tweets

# With more labels than this, the encoder would add a long wait and little else.
_ENCODED_LABELS = 10_000
_PENALTY = {"sparse": 3.0, "joint": 5.0}
_VECTOR_WEIGHT, _QUOTED_VECTOR_WEIGHT = 1.15, 0.5
# One fold of this size is enough to calibrate a refit, such as a point of the learning curve.
_AMPLE_FOLD = 1000


class Auto(Recipe):
    """`encoder` is a hub id, a folder or "off". By default it is the setting TAGVOTE_ENCODER."""

    most_labels = 100_000
    takes_sources = True

    def __init__(
        self,
        language: str = "en",
        seed: int = 0,
        targets: Targets | None = None,
        lexicon: Lexicon | None = None,
        labels: Sequence[Label] | None = None,
        encoder: str | None = None,
    ) -> None:
        super().__init__(language, seed, targets, lexicon, labels)
        self.encoder = encoder

    def quick(self) -> Recipe:
        if self.encodes_everything or not self.choices_:
            return self
        student = copy.copy(self)
        student.choices_ = {}
        return student

    def held_out(self, tweets: Tweets, y: np.ndarray, progress: Progress = no_progress) -> np.ndarray:
        return self.state_[f"{self._form} held out"]

    @property
    def _encodes(self) -> bool:
        return "encoder" in self.choices_

    @property
    def _form(self) -> str:
        return "joint" if self._encodes else "sparse"

    def _search(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        name = configured_encoder(self.encoder)
        if name is None or (len(tweets) > _ENCODED_LABELS and not self.encodes_everything):
            return {}
        everything = self._with_unlabelled(tweets)
        try:
            shared_encoder(name).encode([*everything.text, *filter(None, everything.quoted)], progress)
        except EncoderUnavailable as error:
            if self.encodes_everything:
                raise
            logging.getLogger(__name__).warning("%s Training without it.", error)
            return {}
        return {"encoder": name}

    def _fit(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        progress(0)
        everything = self._with_unlabelled(tweets) if self._encodes else tweets
        state, features = learn_vocabulary(self._read(everything))
        folds = copy_groups(tweets, self.seed) % FOLDS
        n_folds = 1 if self._prepared.get("refit") and (folds == 0).sum() >= _AMPLE_FOLD else FOLDS
        n_classes, labelled, held = len(self.classes_), slice(len(y)), np.flatnonzero(folds < n_folds)
        # Each problem leaves out one fold, but for the last, which has all the labels.
        row_weights = np.zeros((len(everything), n_folds + 1))
        row_weights[labelled] = np.column_stack(
            [balanced_weights(y, folds != out) for out in (*range(n_folds), None)]
        )
        goals = np.zeros((len(everything), n_folds + 1, n_classes), np.float32)
        goals[labelled] = (np.eye(n_classes)[y] - 1 / n_classes)[:, None]

        def fit_form(form: str, features: Features, progress: Progress) -> np.ndarray:
            kernel = features.kernel()
            duals = solve_ridge(kernel, goals, row_weights, _PENALTY[form], progress)
            scores = kernel(duals.reshape(len(duals), -1)).reshape(goals.shape)
            held_out = scores[held, folds[held]].astype(float)
            sharpness, offsets = calibrate(held_out, y[held])
            state[f"{form} weights"] = sharpness * features.transposed_times(duals[:, -1])
            state[f"{form} offsets"] = offsets
            state[f"{form} held out"] = softmax(sharpness * held_out + offsets, axis=1)
            return scores

        if self._encodes:
            vectors = shared_encoder(self.choices_["encoder"]).encode(everything.text)
            state["vector mean"], state["vector spread"] = vectors.mean(axis=0), vectors.std(axis=0) + 1e-3
            joint = replace(features, cues=np.hstack([features.cues, self._vectors(everything, state)]))
            # Each fold's student hears only that fold's teacher, so held-out labels stay unseen.
            taught = fit_form("joint", joint, part_of(progress, 0, 0.5))
            goals[len(y) :] = taught[len(y) :]
            row_weights[len(y) :] = 1
        fit_form("sparse", features, part_of(progress, 0.5 if self._encodes else 0, 1))
        return state

    def _probabilities(self, tweets: Tweets) -> np.ndarray:
        weights, offsets = (self.state_[f"{self._form} {part}"] for part in ("weights", "offsets"))
        folded = self._once(f"{self._form} folded", lambda: Folded(self.state_, weights))
        scores = folded.scores(self._read(tweets))
        if self._encodes:
            scores += self._vectors(tweets, self.state_) @ folded.other_weights
        return softmax(scores + offsets, axis=1)

    def _read(self, tweets: Tweets) -> Reading:
        return read(tweets, self.language, self.targets, self._scorer())

    def _with_unlabelled(self, tweets: Tweets) -> Tweets:
        return Tweets.joined([tweets, self._prepared.get("unlabelled", tweets[:0])])

    def _vectors(self, tweets: Tweets, state: dict[str, Any]) -> np.ndarray:
        def directions(texts: Sequence[str]) -> np.ndarray:
            vectors = shared_encoder(self.choices_["encoder"]).encode(texts)
            vectors = (vectors - state["vector mean"]) / state["vector spread"]
            return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)

        vectors = [_VECTOR_WEIGHT * directions(tweets.text.tolist())]
        if "quoted_hashes" in state:
            quotes = (tweets.context != "")[:, None]
            vectors.append(_QUOTED_VECTOR_WEIGHT * quotes * directions(tweets.quoted))
        return np.hstack(vectors, dtype=np.float32)


RECIPE = Auto
