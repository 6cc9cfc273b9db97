"""One pass over a project's votes: whom to discard, why, and the weights of those who remain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labeling.arrays import Flags, Floats, Ints
from labeling.consensus.crowd import Crowd
from labeling.consensus.fit import fit_crowd
from labeling.quality.answers import Answers, Score, against_consensus, against_others
from labeling.quality.guessing import weigh_guessing
from labeling.quality.pace import Pace, measure_pace
from labeling.votes import Votes

MIN_ANSWERS = 20
# A discarded person gets no more items with which to clear themselves, whereas a guesser who stays a
# little longer weighs next to nothing. At 100 to 1, one honest annotator in 70 was discarded at some time.
DISCARD_ODDS = 1000
# Far below DISCARD_ODDS, so that nobody goes in and out with every vote.
SUSPECT_ODDS = 10
# The odds of beating chance that spare someone weak, and those that bring a discarded one back.
SPARING_MERIT, RESTORING_MERIT = 10, 100
# Haste multiplies the odds by less than it takes to be discarded, or even suspected.
HASTE_ODDS = 5
ONE_KEY_SHARE = 0.9
UNVARYING_SHARE = 0.98
KEEP, AUTOMATIC, DISCARD = 1, 0, -1


@dataclass(frozen=True, eq=False)
class Review:
    """Arrays have an entry per annotator, except `shared`, which marks the votes in `answers`."""

    crowd: Crowd
    excluded: Flags
    suspect: Flags  # what the evidence says, whatever the coordinator ruled
    others: Score
    repeats: Score
    checks: Score
    pace: Pace
    answers: Answers
    shared: Flags

    def reason(self, annotator: int, labels: Sequence[str]) -> str:
        """The evidence against someone in a sentence, or nothing if there is none to speak of."""
        a, pace, facts = annotator, self.pace, []
        if self.suspect[a]:
            for score, what in (
                (self.others, "agreed with the others on {:.0%} of {:,} items"),
                (self.checks, "got {:.0%} of {:,} known answers right"),
                (self.repeats, "gave the same label on {:.0%} of {:,} hidden repeats"),
            ):
                if score.n[a] >= 3 and score.chance[a] < 1:
                    facts.append(f"{what.format(score.raw[a], score.n[a])} (chance: {score.chance[a]:.0%})")
            if pace.favourite_share[a] >= ONE_KEY_SHARE:
                favourite = labels[pace.favourite[a]]
                facts.append(f"pressed “{favourite}” for {pace.favourite_share[a]:.0%} of votes")
        if pace.hasty[a]:
            facts.append(f"took {pace.median_ms[a] / 1000:.1f} s a vote, too little to read")
        sentence = " and ".join(filter(None, [", ".join(facts[:-1]), *facts[-1:]]))
        return sentence and f"{sentence[0].upper()}{sentence[1:]}."


def review_annotators(
    votes: Votes,
    *,
    known: Ints | None = None,
    repeats: Answers | None = None,
    checks: Answers | None = None,
    ms: Floats | None = None,
    overrule: Ints | None = None,
    excluded: Flags | None = None,
) -> Review:
    """`votes` holds everyone's, in the order cast. `overrule` is KEEP, DISCARD or AUTOMATIC per annotator,
    and `excluded` is the previous review's.
    """
    size = votes.n_annotators
    none = Answers(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros((0, votes.n_labels)))
    repeats, checks = repeats or none, checks or none
    overrule = np.zeros(size, int) if overrule is None else overrule
    pace = measure_pace(votes, ms)

    # The evidence ignores earlier automatic exclusions, so that one can never cause the next.
    banned = overrule == DISCARD
    # Whoever never varies is no yardstick: several on one key would vouch for each other.
    busy = np.bincount(votes.annotator, minlength=size) >= MIN_ANSWERS
    ignored = banned | (busy & (pace.favourite_share >= UNVARYING_SHARE))
    crowd = fit_crowd(votes.select(~ignored[votes.annotator]), known)
    sources = (against_consensus(votes, crowd, ignored), repeats, checks)
    odds, merit = weigh_guessing(sources, size)
    enough = sum(np.bincount(source.annotator, minlength=size) for source in sources) >= MIN_ANSWERS
    odds = odds + pace.hasty * np.log(HASTE_ODDS)
    suspect = enough & (odds >= np.log(SUSPECT_ODDS))
    # Someone weak who clearly reads the items gets a low weight instead.
    guessing = enough & (odds >= np.log(DISCARD_ODDS)) & (merit < np.log(SPARING_MERIT))
    if excluded is not None:
        guessing |= excluded & suspect & (merit < np.log(RESTORING_MERIT))

    excluded = banned | (guessing & (overrule != KEEP))
    # The fit already gives guessers next to no weight. Refitting without them would only make everybody
    # else's weights, and gold that they never touched, jump whenever one crosses the threshold.
    if (ignored & ~excluded).any():
        crowd = fit_crowd(votes.select(~(ignored & excluded)[votes.annotator]), known)
    # People are shown plain agreement. The weighted consensus can be a label that nobody voted for.
    answers, shared = against_others(votes, excluded)
    return Review(
        crowd=crowd,
        excluded=excluded,
        suspect=suspect,
        others=answers.score(size),
        repeats=repeats.score(size),
        checks=checks.score(size),
        pace=pace,
        answers=answers,
        shared=shared,
    )
