"""What an estimate of a project with an attached folder covers, and how it says so."""

from typing import Any, NamedTuple

from training.estimates.periods import PERIODS
from webapp.attaching import attachments
from webapp.corpus import working_part
from webapp.db.tables.attaching import Attachment
from webapp.db.tables.projects import Project

_FROM_THE_PART = (
    "They stand for the whole folder as it was last read. The intervals allow for that draw, and sizes are "
    "estimates."
)
_PER_AUTHOR = (
    "An author has one voice over the whole time, shared among all their posts in the folder. "
    "A period, region or group has the parts of it that were posted there."
)


class Coverage(NamedTuple):
    attachment: Attachment
    is_whole: bool  # by the sums of every post, and not by the working part alone
    note: str


def of(
    project: Project, per_author: bool = False, is_split: bool = False, period: str = "all"
) -> Coverage | None:
    """None for a project without a folder."""
    if (found := working_part.in_use(project)) is None:
        return None
    if reason := _why_not_whole(project, found, per_author, is_split, period):
        sentences = [
            f"These figures come from the working part, {found.draw['texts']:,} texts drawn at random from "
            f"the attached folder, because {reason}.",
            _FROM_THE_PART,
            _PER_AUTHOR if per_author else "",
            found.draw["thinned"]
            and f"Texts of which only {found.draw['most_copies']:,} copies are at hand, so that a small "
            f"period, region or group may miss them: {found.draw['thinned']:,}.",
        ]
    else:
        sums, is_late = found.sums, found.sums["corpus"]["last"][0] < project.last_post_id - project.id_base
        sentences = [
            f"These figures cover all {sums['posts']:,} posts in the {sums['files']:,} "
            f"file{'s' * (sums['files'] != 1)} of the attached folder, and any others that the project has.",
            _scored_by(sums["model"]),
            is_late and "Posts have come since. Until the folder is added up again, it may hold them too.",
        ]
    return Coverage(found, not reason, " ".join(filter(None, sentences)))


def _scored_by(model: dict[str, Any]) -> str:
    if not model:
        return "No model has scored them yet, so the figures rest on the labels alone."
    simplified = ", in a form that needs no encoder or other machine" * model["simplified"]
    return (
        f"Model {model['number']} ({model['recipe']}), made with {model['gold']:,} settled labels, "
        f"scored them{simplified}."
    )


def _why_not_whole(
    project: Project, found: Attachment, per_author: bool, is_split: bool, period: str
) -> str | None:
    sums = found.sums
    if per_author or is_split:
        return f"the folder is not added up by {'author' if per_author else 'other columns or answers'}"
    if not project.is_main or project.variable.choice:
        return "the folder is added up only for a main question with one choice"
    if not sums:
        return "the folder has not been added up yet"
    if sums["rules"] != attachments.rules_of(project, found):
        return "targets, regions, exclusions or options have changed, and the folder has yet to be read again"
    now = attachments.corpus_of(project)
    if any(sums["corpus"][name] != now[name] for name in ("variable", "taken_back")):
        return "the project has changed, and the folder has yet to be added up again"
    if period not in (*PERIODS, *sums["periods"]):
        return "the folder has not been added up by these dates, as it is once they are saved"
    return None
