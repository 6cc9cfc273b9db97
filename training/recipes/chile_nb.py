"""Chile: stems, TF-IDF and naive Bayes."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.naive_bayes import MultinomialNB

from training.linear import linear_scores
from training.recipe import Progress, Recipe
from training.text.chile import features, learn_features
from training.text.tweets import Tweets


class ChileNaiveBayes(Recipe):
    def _fit(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        progress(0)
        matrix, state = learn_features(tweets.text, self.language)
        bayes = MultinomialNB().fit(matrix, y)
        return state | {"weights": np.vstack([bayes.feature_log_prob_.T, bayes.class_log_prior_])}

    def _probabilities(self, tweets: Tweets) -> np.ndarray:
        matrix = features(tweets.text, self.language, self.state_)
        return softmax(linear_scores(matrix, self.state_["weights"]), axis=1)


RECIPE = ChileNaiveBayes
