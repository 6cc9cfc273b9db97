"""Chile: stems, TF-IDF and naive Bayes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.naive_bayes import MultinomialNB

from training.linear import linear_scores, require_features
from training.recipe import Progress, Recipe
from training.text.chile import stems
from training.text.grams import inverse_frequency, tf_idf
from training.text.tweets import Tweets


class ChileNaiveBayes(Recipe):
    def _fit(self, tweets: Tweets, y: np.ndarray, progress: Progress) -> dict[str, Any]:
        progress(0)
        hashes, counts = stems(tweets.text, self.language).count_all()
        require_features(counts)
        idf = inverse_frequency(counts)
        bayes = MultinomialNB().fit(tf_idf(counts, idf), y)
        return {
            "hashes": hashes,
            "idf": idf,
            "weights": np.vstack([bayes.feature_log_prob_.T, bayes.class_log_prior_]),
        }

    def _probabilities(self, tweets: Tweets) -> np.ndarray:
        matrix = tf_idf(
            stems(tweets.text, self.language).count(pd.Index(self.state_["hashes"])), self.state_["idf"]
        )
        return softmax(linear_scores(matrix, self.state_["weights"]), axis=1)


RECIPE = ChileNaiveBayes
