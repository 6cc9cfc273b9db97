"""Like auto, but every tweet goes through the sentence encoder, however long that takes."""

from typing import Any

import numpy as np

from labeling.errors import InputError
from training.recipe import Progress
from training.recipes.auto import Auto
from training.text.encoder import HOW_TO_INSTALL, configured_encoder
from training.text.tweets import Tweets


class Encoder(Auto):
    encodes_everything = True

    def _search(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        if configured_encoder(self.encoder) is None:
            raise InputError(
                f"The encoder recipe needs its extra, and TAGVOTE_ENCODER not set to off. {HOW_TO_INSTALL}"
            )
        return super()._search(tweets, y, progress)


RECIPE = Encoder
