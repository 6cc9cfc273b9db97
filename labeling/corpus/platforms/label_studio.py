"""Label Studio's full JSON export, which nests annotations in tasks. Its flat exports are layouts."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from labeling.corpus.platforms.post import Record

NAME = "Label Studio"
ROLES = {"label": "label", "annotator": "annotator", "voted_at": "voted_at", "seconds": "lead_time"}
_PREDICTED, _SCORE = "predicted by ", "score by "


def recognises(record: Record) -> bool:
    return (
        type(record.get("data")) is dict
        and type(record.get("annotations", record.get("predictions"))) is list
    )


def sources(columns: Sequence[str]) -> list[tuple[str, str, str]]:
    """Each model's name, with the columns that `rows` gave its labels and scores."""
    names = [column.removeprefix(_PREDICTED) for column in columns if column.startswith(_PREDICTED)]
    return [(name, _PREDICTED + name, _SCORE + name) for name in names]


def rows(record: Record) -> Iterator[Record]:
    task = {"id": record.get("id"), **record["data"], "label": None, "annotator": None}
    annotations = [each for each in record.get("annotations", ()) if not each.get("was_cancelled")]
    # Some releases list only the ids of a task's predictions, and repeat the one shown in its annotation.
    predictions = record.get("predictions")
    for each in [
        *(each.get("prediction") for each in annotations),
        *(predictions if type(predictions) is list else ()),
    ]:
        with suppress(AttributeError, TypeError):  # A model's odd output must not cost the task its votes.
            if answers := _answers(each):
                model = str(each.get("model_version") or NAME)
                task |= {_PREDICTED + model: next(iter(answers.values())), _SCORE + model: each.get("score")}
    if not annotations:
        yield task
    for annotation in annotations:
        who = annotation.get("completed_by")
        answers = _answers(annotation)
        # Each question is a column. The first is the label unless another is named.
        yield (
            task
            | answers
            | {
                "label": next(iter(answers.values()), None),
                "annotator": who.get("email") or who.get("id") if type(who) is dict else who,
                "voted_at": annotation.get("created_at"),
                "lead_time": annotation.get("lead_time"),
            }
        )


def _answers(annotation: Record) -> Record:
    return {
        result.get("from_name"): result["value"]["choices"]
        for result in annotation.get("result") or ()
        if "choices" in result.get("value", ())
    }
