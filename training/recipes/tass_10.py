"""TASS: the 10 least correlated of many logistic systems, combined by mean probability."""

from training.recipes.tass import Tass


class TassMeanOfTen(Tass):
    members = 10


RECIPE = TassMeanOfTen
