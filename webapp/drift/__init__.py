"""Warns when the model errs more on the newest posts."""
