"""The selection strategies by name. Apart from `selection`, so that a page can list them cheaply."""

from labeling.errors import InputError

DEFAULT_STRATEGY = "mixed"
STRATEGIES = {
    "mixed": "Smallest margin, with variety and a search for rare labels",
    "margin": "Smallest gap between the two likeliest labels",
    "least-confidence": "Lowest probability of the likeliest label",
    "entropy": "Most evenly spread probabilities",
    "committee": "Most disagreement among models trained on resamples of the gold",
    "random": "Random order",
}


def strategy_name(typed: str) -> str:
    name = typed.strip().lower().replace("_", "-").replace(" ", "-")
    if name not in STRATEGIES:
        raise InputError(f"There is no strategy named {typed!r}. Choose from {', '.join(STRATEGIES)}.")
    return name
