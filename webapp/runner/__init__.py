"""Runs jobs, in a worker or in the caller's own process."""
