"""Voting intention and the other metrics, with intervals."""
