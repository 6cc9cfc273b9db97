"""Sources of new posts. `events.py` has what a feed gives, and `sources.py` checks and opens one."""
