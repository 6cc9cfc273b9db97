"""Made-up tweets whose label shows in one invented word, which no built-in lexicon knows."""

import numpy as np

CUES = {"positive": ["zorp", "blim"], "negative": ["grax", "vung"], "neutral": ["telk", "moon"]}
FILLER = [
    first + second
    for first in ("ka", "lo", "mi", "su", "de", "ra")
    for second in ("ban", "tor", "lin", "pes")
]


def made_up(count, seed=0, shares=None):
    random = np.random.default_rng(seed)
    labels = random.choice(list(CUES), count, p=shares)
    texts = [" ".join([*random.choice(FILLER, 5), random.choice(CUES[label])]) for label in labels]
    return texts, labels


def label_of(text):
    return next(label for label, cues in CUES.items() if text.split()[-1] in cues)
