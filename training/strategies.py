"""The selection strategies and a study's purposes, by name. Apart from `selection`, which is slow to load."""

from labeling.errors import InputError

DEFAULT_STRATEGY = "mixed"
STRATEGIES = {
    "mixed": "Margin and rare labels",
    "margin": "Smallest margin",
    "least-confidence": "Least confidence",
    "entropy": "Highest entropy",
    "committee": "Committee disagreement",
    "random": "Random order",
}
DEFAULT_PURPOSE = "estimate"
PURPOSES = {
    "estimate": "An estimate, with the narrowest interval",
    "classifier": "A classifier, with the best scores",
}


def strategy_name(typed: str) -> str:
    name = typed.strip().lower().replace("_", "-").replace(" ", "-")
    if name not in STRATEGIES:
        raise InputError(f"There is no strategy named {typed!r}. Choose from {', '.join(STRATEGIES)}.")
    return name


def purpose_name(typed: str) -> str:
    if (name := typed.strip().lower()) not in PURPOSES:
        raise InputError(f"A study's purpose is {' or '.join(PURPOSES)}, not {typed!r}.")
    return name
