"""The one error that is the user's to fix, and how its message is worded away from the command line."""

import re

_FLAGS = re.compile(r" \(--[a-z][^()]*\)")


class InputError(ValueError):
    """Bad input. The message names the cause, and a command's flags only in brackets: Name it (--text)."""


def without_flags(message: str) -> str:
    """The message for a page, where there is no flag to type."""
    return _FLAGS.sub("", message)
