"""The selection strategies by name. Apart from `selection`, so that a page can list them cheaply."""

from labeling.errors import InputError

DEFAULT_STRATEGY = "mixed"
STRATEGIES = {
    "mixed": "Margin, variety and rare labels",
    "margin": "Smallest margin",
    "least-confidence": "Least confidence",
    "entropy": "Highest entropy",
    "committee": "Committee disagreement",
    "random": "Random order",
}


def strategy_name(typed: str) -> str:
    name = typed.strip().lower().replace("_", "-").replace(" ", "-")
    if name not in STRATEGIES:
        raise InputError(f"There is no strategy named {typed!r}. Choose from {', '.join(STRATEGIES)}.")
    return name
