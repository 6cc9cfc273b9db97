"""A project's settings, labels and status."""
