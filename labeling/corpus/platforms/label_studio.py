"""Label Studio's full JSON export, which nests annotations in tasks. Its flat exports are layouts."""

from collections.abc import Iterator

from labeling.corpus.platforms.post import Record

NAME = "Label Studio"
ROLES = {"label": "label", "annotator": "annotator", "voted_at": "voted_at", "seconds": "lead_time"}


def recognises(record: Record) -> bool:
    return type(record.get("data")) is dict and type(record.get("annotations")) is list


def rows(record: Record) -> Iterator[Record]:
    task = {"id": record.get("id"), **record["data"], "label": None, "annotator": None}
    annotations = [each for each in record["annotations"] if not each.get("was_cancelled")]
    if not annotations:
        yield task
    for annotation in annotations:
        who = annotation.get("completed_by")
        answers = {
            result.get("from_name"): result["value"]["choices"]
            for result in annotation.get("result") or ()
            if "choices" in result.get("value", ())
        }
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
