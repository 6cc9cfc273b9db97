"""The one call behind the labelling page and labelling scripts."""

from typing import Any

from flask import g

from labeling.errors import InputError
from webapp.db import group_commit
from webapp.errors import Conflict
from webapp.voting import voting
from webapp.web.access import while_archived
from webapp.web.routing import endpoint, json_body, whole_number
from webapp.web.shapes import Batch

_VOTE = {"claim": str, "label": str | None, "ms?": float, "revision?": int, "keep?": bool, "flag?": str}
_CLAIM = {
    "claim": str,
    "text": str,
    "target": str | None,
    "revision": int,
    "context": str | None,
    "link_words": str | None,
    "author": str | None,
    "highlights": [[int]],
}


@endpoint(
    "POST",
    "/projects/<project>/votes",
    "annotator",
    body={"votes?": Batch(_VOTE, voting.MAX_VOTES_A_CALL), "hold?": int, "member?": int, "leaving?": bool},
    returns={
        "saved": [str],
        "rejected": [{"claim": str | None, "reason": str}],
        "state": ("open", "done", "waiting", "empty", "paused", "excluded", "quota", "practice"),
        "claims": [_CLAIM],
        "progress": {"done": int, "quota": int | None},
        "edition": int,
    },
    lean=True,
)
@while_archived
def votes() -> dict[str, Any]:
    """Store votes and top the caller's claims up to `hold`.

    Sending a vote twice changes nothing. A higher `revision` corrects it; a null label is a skip.
    """
    body = json_body()
    if body.get("member", g.membership.id) != g.membership.id:
        raise Conflict("These votes are another person's. They are sent when that person signs in here.")
    sent = body.get("votes", [])
    if not isinstance(sent, list) or len(sent) > voting.MAX_VOTES_A_CALL:
        raise InputError(f"“votes” is a list of at most {voting.MAX_VOTES_A_CALL:,} votes.")
    hold = whole_number("hold", body.get("hold", 1), 0, voting.MAX_HOLD)
    return group_commit.run(
        voting.submit_all, voting.Click(g.membership, sent, hold, body.get("leaving") is True)
    )
