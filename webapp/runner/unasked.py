"""When a worker goes through a whole project that nobody has asked about.

Doing so after each addition would make a year of them cost hundreds of times the corpus. So in a large
project new posts alone count only when the corpus has doubled. A page that finds a result stale asks for it.
"""

from webapp.db import summaries
from webapp.db.tables.projects import Project
from webapp.projects import stamps

MANY_POSTS = 20_000


def is_large(project: Project) -> bool:
    return project.last_post_id - project.id_base > MANY_POSTS


def takes_turn(project: Project, kind: str, *reasons: object) -> bool:
    """Ask it last, about a stale result: it is true once for each size and each value of the `reasons`."""
    if not is_large(project):
        return True
    name, stamp = f"unasked {kind}", f"{(project.last_post_id - project.id_base).bit_length()} {reasons}"
    if is_new := summaries.stamp_of(project, name) != stamp:
        summaries.put(project, name, None, stamp)
    return is_new


def takes_turn_by_labels(project: Project, kind: str, *reasons: object) -> bool:
    """For a result that also follows votes, choices and models."""
    # An addition leaves the summary of agreement as it is, and the first part of the predictions too.
    settled, predicted = summaries.stamp_of(project, "agreement"), stamps.of(project, "model")
    return takes_turn(project, kind, settled, predicted.partition("+")[0], *reasons)
