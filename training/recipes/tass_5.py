"""TASS: the 5 least correlated of many logistic systems, combined by vote."""

from training.recipes.tass import Tass


class TassVoteOfFive(Tass):
    members = 5
    by_vote = True


RECIPE = TassVoteOfFive
