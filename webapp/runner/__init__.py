"""Runs jobs from a table, in a worker or in the caller's own process."""
