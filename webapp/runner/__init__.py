"""Runs jobs. Their state lives in the store; huey only carries the wake-up call to a worker."""
