"""Lists the frequent words that a project's lexicon lacks."""

from webapp.actions import lexicons
from webapp.runner.registry import Run, job


@job("unknown-words", lane="unknown-words", role="researcher")
def unknown_words(run: Run) -> None:
    run.progress(0.3, "Counting words")
    lexicons.find_unknown_words(run.project)
