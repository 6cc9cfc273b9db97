"""Files as answers, for pages and the API alike."""

from collections.abc import Iterable

from flask import Response, g


def attachment(content: Iterable[bytes], media_type: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{g.project.name}-{name}"'}
    return Response(content, mimetype=media_type, headers=headers)
