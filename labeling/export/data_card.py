"""The data card of a gold-standard bundle: what it holds, how it was made, and how far to trust it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from labeling.consensus.verdict import Rule
from labeling.export.answers import Answers
from labeling.export.splits import PARTS
from labeling.questions import Codebook

_METHODS = {
    "weighted": "votes weighted by each annotator's reliability",
    "majority": "the majority of votes",
    "two-agree": "the first label that two annotators chose",
}


@dataclass
class Facts:
    title: str
    language: str
    made_on: date
    ending: str
    ids_only: bool
    rule: Rule
    codebook: Codebook
    labels: Sequence[tuple[Answers, dict[str, Counter[str]]]]  # by question, and then by part
    sizes: Counter[str]  # of the parts
    sources: Counter[str]
    targets: Counter[str]
    items: int
    left_out: int
    test_is_sampled: bool
    unsettled_sample: int
    declared_sample: bool
    posts_left_out: int  # excluded or erased
    votes: int
    annotators: int
    exclusions: dict[str, str]  # by pseudonym
    agreement: dict[str, dict[str, Any]]  # by variable


def _plain(text: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|])", r"\\\1", " ".join(str(text).split()))


def _table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [
        [f"{cell:,}" if isinstance(cell, int) else _plain(cell) for cell in row] for row in (headings, *rows)
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in (cells[0], ["---"] * len(headings), *cells[1:]))


def _figure(value: float | None) -> str:
    return "not defined" if value is None else f"{value:.3f}"


def write(facts: Facts) -> str:
    sections = [
        f"# {_plain(facts.title)}",
        f"A gold standard made with Tagvote and exported on {facts.made_on}. "
        f"Language: {_plain(facts.language)}. "
        f"{facts.sizes.total():,} of the project's {facts.items:,} items are in it.",
        *_files(facts),
        *([] if facts.codebook.is_plain else _questions(facts)),
        *_labelling(facts),
        *_agreement(facts),
        *_limits(facts),
    ]
    return "\n\n".join(sections) + "\n"


def _files(facts: Facts) -> list[str]:
    answers, counts = facts.labels[0]
    classes = answers.classes if facts.codebook.is_plain else []
    rows = [
        [f"{part}.{facts.ending}", facts.sizes[part], *(counts[part][name] for name in classes)]
        for part in PARTS
    ]
    sections = [
        "## Files",
        _table(["File", "Items", *classes], rows),
        "The parts share no text: copies, and the items of one text about several targets, stay together.",
        "The test part comes from the random sample, and from imports that are at least 95% labelled. Its "
        "`weight` is 1 / an item's chance of a draw, for scores that stand for the whole corpus. The other "
        "parts may hold items that active learning chose for being hard. "
        f"Items left out because they share a text with the test part: {facts.left_out:,}."
        if facts.test_is_sampled
        else "**The test part is no random sample of the corpus**, because none has been labelled. It is "
        "drawn from all the gold, so its scores hold only for items like those, and `weight` is empty.",
        f"`votes.{facts.ending}` holds the project's {facts.votes:,} votes, under pseudonyms. "
        "`guidelines.md` is the latest version of what annotators were told.",
    ]
    if not facts.sizes["test"]:
        sections.append("**The test part is empty**: too few items are settled.")
    if facts.ids_only:
        sections.append(
            "Texts are left out. An id that begins with `row-` was made up for a post that had none. "
            "**The ids are whole, so this is not anonymous.** Any id leads to its post and author, and a "
            "Bluesky post's id holds the id of its author's account."
        )
    else:
        sections.append("Authors' names are replaced by `user`. The texts are otherwise as they were posted.")
    if facts.targets:
        sections.append(_table(["Target", "Items"], facts.targets.most_common()))
    return sections


def _questions(facts: Facts) -> list[str]:
    sections = [
        "## Questions",
        "A cell is empty where its question does not apply or is not settled. In CSV and Excel, several "
        "labels are joined by `|`, and `(none)` means that none was ticked.",
    ]
    for answers, counts in facts.labels:
        question = answers.variables[0].question
        rows = [[name, *(counts[part][name] for part in PARTS)] for name in answers.classes]
        sections += [
            f"### {_plain(answers.name)}",
            f"{_plain(question.title)} In the column `{answers.heading()}`; "
            f"{_plain('; '.join(facts.codebook.traits(question)))}.".strip(),
            _table(["Label", *PARTS], rows),
        ]
    return sections


def _labelling(facts: Facts) -> list[str]:
    rule = facts.rule
    votes = rule.min_votes if rule.min_votes == rule.max_votes else f"{rule.min_votes} to {rule.max_votes}"
    threshold = (
        f", once a label's probability reached {rule.threshold:g}" if rule.method == "weighted" else ""
    )
    excluded = _table(["Annotator", "Reason"], sorted(facts.exclusions.items()))
    return [
        "## How labels were settled",
        f"Annotators: {facts.annotators:,}. Votes asked for an item: {votes}. "
        f"Consensus is {_METHODS[rule.method]}{threshold}.",
        _table(
            ["Source of the label", "Answers" if facts.labels[1:] else "Items"], facts.sources.most_common()
        ),
        "## Exclusions",
        f"Their votes are listed, marked `excluded`, and count for nothing.\n\n{excluded}"
        if facts.exclusions
        else "No annotator was excluded.",
    ]


def _agreement(facts: Facts) -> list[str]:
    names, columns = list(facts.agreement), [*map(_agreement_on, facts.agreement.values())]
    if facts.codebook.is_plain:
        table = _table(["Figure", "Value"], [*columns[0].items()])
    else:
        rows = [[name, *own.values()] for name, own in zip(names, columns, strict=True)]
        table = _table(["Question", *columns[0]], rows)
    return ["## Agreement", "On the project's own labels, before any are merged.", table]


def _agreement_on(figures: dict[str, Any]) -> dict[str, object]:
    alpha = _figure(figures.get("alpha"))
    if figures.get("alpha_low") is not None:
        alpha += f" (95% interval {_figure(figures['alpha_low'])} to {_figure(figures['alpha_high'])})"
    return {
        "Krippendorff's alpha": alpha,
        "Alpha with excluded annotators": _figure(figures.get("alpha_with_excluded")),
        "Raw agreement": _figure(figures.get("raw_agreement")),
        "Agreement with oneself on repeats": _figure(figures.get("self_agreement")),
        "Items measured": figures.get("items", 0),
    }


def _limits(facts: Facts) -> list[str]:
    limits = [
        "A label is what these annotators settled on. Another group may judge differently.",
        "People who post are not the electorate.",
    ]
    if facts.unsettled_sample:
        limits.append(
            f"Items of the random sample that are unsettled, and so missing: {facts.unsettled_sample:,}. "
            "They tend to be the hard ones."
        )
    if facts.posts_left_out:
        limits.append(f"Posts that were excluded or erased from the corpus: {facts.posts_left_out:,}.")
    if facts.declared_sample:
        limits.append("Imported labels were declared to be a random sample. Tagvote did not draw them.")
    return ["## Limits", "\n".join(f"- {limit}" for limit in limits)]
