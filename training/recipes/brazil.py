"""Brazil: a sentiment lexicon summed over the sentences that name the target. Needs no labels."""

import re
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from labeling.errors import InputError
from training.recipe import Progress, Recipe
from training.text.languages import SENTENCE_ENDS
from training.text.lexicon import Scorer, starter_lexicon
from training.text.mentions import find_mentions
from training.text.tokens import tokenize, unaccent
from training.text.tweets import Tweets

_DISGUISES = str.maketrans("@4310$5", "aaeioss")
_DISGUISED = re.compile(r"(?<![\w@$])[^\W\d]+[@$01345][\w@$]*")
_STRONG = 2.5


class Brazil(Recipe):
    needs_labels: ClassVar[bool] = False

    def _fit(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        progress(0)
        labels = self._meanings()
        # With labels such as P and P+, the plainest name stands for its side.
        ranked = sorted(range(len(labels)), key=lambda at: (not labels[at].political, len(labels[at].name)))
        sides = [next((at for at in ranked if labels[at].polarity == sign), -1) for sign in (-1, 0, 1)]
        if -1 in (sides[0], sides[2]):
            raise InputError("The brazil recipe needs a positive and a negative label.")
        if not self.lexicon and starter_lexicon(self.language) == starter_lexicon(""):
            raise InputError(
                f"The brazil recipe needs a lexicon in the language {self.language!r}. Upload one."
            )
        return {"sides": np.array(sides)}

    def _probabilities(self, tweets: Tweets) -> np.ndarray:
        total = self.polarity(tweets)
        # The sign decides. A larger sum only makes the model surer.
        sure = np.sign(total) * (1 + np.minimum(np.abs(total), _STRONG))
        logits = np.full((len(tweets), len(self.classes_)), -np.inf)
        for column, values in zip(self.state_["sides"], (-sure, 0.5, sure), strict=True):
            if column >= 0:
                logits[:, column] = values
        return softmax(logits, axis=1)

    def polarity(self, X: Any) -> np.ndarray:
        """Positive minus negative words, in the sentences that name the target (in all, if none does)."""
        tweets = Tweets.of(X)
        scorer = self._scorer()
        tokens = tokenize([_restore(text.replace("\n", ". "), scorer) for text in tweets.text])
        sentence = tokens.segments(SENTENCE_ENDS)
        own, _ = find_mentions(tokens, tweets.target, self.targets)
        counted = np.isin(sentence, sentence[own]) | (tokens.total(own) == 0)[tokens.row]
        return tokens.total(scorer.scores(tokens) * counted)


def _restore(text: str, scorer: Scorer) -> str:
    """c@n@lh@ → canalha, where that gives a word of the lexicon."""

    def restored(match: re.Match[str]) -> str:
        plain = unaccent(match[0]).lower().translate(_DISGUISES)
        return plain if scorer.knows(plain) else match[0]

    return _DISGUISED.sub(restored, text)


RECIPE = Brazil
