"""Classifiers: training, evaluation, prediction and the lexicon."""
