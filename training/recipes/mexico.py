"""Mexico: 33 support vector machines, each on a different 80%, over q-grams of 3, 4, 5 and 7."""

import html
import re
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.svm import LinearSVC

from training.linear import capped_iterations, linear_scores, require_features, vote_shares
from training.recipe import Progress, Recipe
from training.text.grams import Grams, character_grams, document_frequency, inverse_frequency, tf_idf
from training.text.hashing import Vocabulary
from training.text.languages import stemmer
from training.text.lexicon import starter_lexicon
from training.text.tokens import URL, mark_emoticons, unaccent
from training.text.tweets import Tweets

MEMBERS = 33
_SHARE = 0.8
_ORDERS = (3, 4, 5, 7)
_MAX_GRAMS = 60_000
_SUBSTITUTIONS = [(re.compile(r"@\w+"), " _usr "), (re.compile(r"\d+(?:[.,]\d+)*"), " _num ")]
_REPEATS = re.compile(r"(.)\1\1+")
_TOKEN = re.compile(r"\w+|\S")
_BATCH = 4000


def normalize(text: str, language: str) -> str:
    text = mark_emoticons(URL.sub(" _url ", html.unescape(text)))
    for pattern, placeholder in _SUBSTITUTIONS:
        text = pattern.sub(placeholder, text)
    emoji, root = starter_lexicon(""), stemmer(language)
    words = []
    for word in _TOKEN.findall(_REPEATS.sub(r"\1\1", unaccent(text).lower())):
        if word in emoji:
            words.append("_pos" if emoji[word] > 0 else "_neg")
        else:
            words.append(word if word[0] == "_" else root(word))
    return " ".join(words)


class Mexico(Recipe):
    def _fit(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        hashes, counts = self._grams(tweets).count_all()
        require_features(counts)
        kept = np.sort(np.argsort(-document_frequency(counts), kind="stable")[:_MAX_GRAMS])
        idf = inverse_frequency(counts)[kept]
        matrix = tf_idf(counts[:, kept], idf).astype(float)
        random = np.random.default_rng(self.seed)
        by_label = [np.flatnonzero(y == label) for label in range(len(self.classes_))]
        members = []
        for member in range(MEMBERS):
            progress(member / MEMBERS)
            rows = np.concatenate([random.permutation(own)[: round(_SHARE * len(own))] for own in by_label])
            with capped_iterations():
                svm = LinearSVC(dual=True, tol=0.1, random_state=self.seed).fit(matrix[rows], y[rows])
            weights = np.vstack([svm.coef_.T, svm.intercept_])
            members.append(np.hstack([-weights, weights]) if len(by_label) == 2 else weights)
        return {"hashes": hashes[kept], "idf": idf, "weights": np.hstack(members).astype(np.float16)}

    def _probabilities(self, tweets: Tweets) -> np.ndarray:
        weights = self._once("weights", lambda: self.state_["weights"].astype(np.float32))
        vocabulary, parts = Vocabulary(self.state_["hashes"]), []
        for batch in tweets.batches(_BATCH):
            matrix = tf_idf(self._grams(batch).count(vocabulary), self.state_["idf"])
            scores = linear_scores(matrix, weights).reshape(len(batch), MEMBERS, -1)
            votes, tie_break = scores.argmax(axis=2).T, softmax(scores.mean(axis=1), 1)
            parts.append(vote_shares(votes, len(self.classes_), tie_break))
        return np.vstack(parts)

    def _grams(self, tweets: Tweets) -> Grams:
        return character_grams([normalize(text, self.language) for text in tweets.text], _ORDERS)


RECIPE = Mexico
