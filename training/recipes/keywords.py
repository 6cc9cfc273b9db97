"""Netherlands baseline: a tweet is political if it names a party or a leader. Needs no labels."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from labeling.corpus.targets import Matcher, Target
from labeling.errors import InputError
from labeling.labels import PRESETS, Label
from training.recipe import Progress, Recipe
from training.text.tweets import Tweets


class Keywords(Recipe):
    """The keywords are the names and aliases in `targets`."""

    needs_labels: ClassVar[bool] = False

    def _fit(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        progress(0)
        if not self.targets:
            raise InputError(
                "The keywords recipe looks for the targets' names and aliases. Add targets first."
            )
        political = np.array([label.political for label in self._meanings()])
        if political.all() or not political.any():
            raise InputError("The keywords recipe needs a political label and one named not-political.")
        # The rule can't tell political labels apart, and no label may leak into it: they share equally.
        return {"answers": np.array([~political / (~political).sum(), political / political.sum()])}

    def _probabilities(self, tweets: Tweets) -> np.ndarray:
        matcher = Matcher([Target(name, tuple(aliases)) for name, aliases in (self.targets or {}).items()])
        return self.state_["answers"][matcher.match(list(tweets.text)).any(axis=1).astype(int)]

    def _default_labels(self) -> Sequence[Label]:
        return PRESETS["political"]


RECIPE = Keywords
