"""A poll, and which of its answers are the project's candidates."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

KINDS = {"intention": "Vote intention", "rejection": "Rejection", "result": "Election result"}
_NOBODY = re.compile(
    r"\b(undecided|blank|none|nobody|no one|null|spoilt|invalid|don t know|not sure|unsure|refused|dk"
    r"|would not vote|abst\w+|indecis\w+|blancos?|brancos?|nulos?|ninguno|nenhum|ns|nr|nc|no sabe|nao sabe"
    r"|weet niet)\b"
)


@dataclass(frozen=True)
class Poll:
    pollster: str
    start: date
    end: date
    shares: Mapping[str, float]  # from 0 to 1, by the answer's published name
    kind: str = "intention"
    sample_size: int | None = None
    region: str | None = None


def plain(name: str) -> str:
    """Lower-case words without accents or punctuation."""
    letters = (c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", "".join(letters)))


def match_answers(answers: Iterable[str], targets: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The target behind each answer, given the targets' aliases.

    "penalosa" is Enrique Peñalosa, and "Trump (R)" is Trump. An answer that could be two targets is none.
    """
    spellings = {name: {plain(text) for text in (name, *aliases)} - {""} for name, aliases in targets.items()}
    exact, partial = {}, {}
    for answer in set(answers):
        words = set(plain(answer).split())
        same = [name for name in targets if plain(answer) in spellings[name]]
        alike = [name for name in targets if words and _one_holds_the_other(words, set(plain(name).split()))]
        if len(same) == 1:
            exact[answer] = same[0]
        elif not same and len(alike) == 1:
            partial[answer] = alike[0]
    return partial | exact


def about(poll: Poll, matches: Mapping[str, str], *, rescale: bool = False) -> Poll:
    """The poll with only the matched answers, under their targets' names.

    Rescaled, they sum to 1 as voting intention does. Rejection is no share of a whole, and stays as it is.
    """
    answers: dict[str, list[str]] = {}
    for answer in poll.shares:
        if answer in matches:
            answers.setdefault(matches[answer], []).append(answer)
    shares = {}
    for target, names in answers.items():
        # Two answers of one poll are two people, such as Ron Paul and Rand Paul.
        names = [name for name in names if plain(name) == plain(target)] or names
        if len(names) == 1:
            shares[target] = poll.shares[names[0]]
    if rescale and poll.kind != "rejection":
        shares = rescaled(shares)
    return replace(poll, shares=shares)


def rescaled(shares: Mapping[str, float]) -> dict[str, float]:
    total = sum(shares.values())
    return {name: share / total for name, share in shares.items()} if total and len(shares) > 1 else {}


def other_candidates(polls: Iterable[Poll], matches: Mapping[str, str]) -> list[str]:
    """Candidates that the polls cover and the project does not, strongest first."""
    best: dict[str, float] = {}
    for poll in polls:
        for answer, share in poll.shares.items():
            best[answer] = max(best.get(answer, 0), share)
    others = [name for name in best if name not in matches and not _NOBODY.search(plain(name))]
    return sorted(others, key=lambda name: -best[name])


def _one_holds_the_other(these: set[str], those: set[str]) -> bool:
    return bool(those) and (these <= those or those <= these)
