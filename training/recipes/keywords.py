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
        # The rule knows no sides, so of several political labels it gives the one without polarity.
        kinds = [label.political if not label.polarity else None for label in self._meanings()]
        if not (True in kinds and False in kinds):
            raise InputError("The keywords recipe needs labels such as political and not-political.")
        return {"answers": np.eye(len(kinds))[[kinds.index(False), kinds.index(True)]]}

    def _probabilities(self, tweets: Tweets) -> np.ndarray:
        matcher = Matcher([Target(name, tuple(aliases)) for name, aliases in (self.targets or {}).items()])
        return self.state_["answers"][matcher.match(list(tweets.text)).any(axis=1).astype(int)]

    def _default_labels(self) -> Sequence[Label]:
        return PRESETS["political"]


RECIPE = Keywords
