"""Voting intention and its relatives, with intervals. `training.estimates.frames` takes pandas tables."""
