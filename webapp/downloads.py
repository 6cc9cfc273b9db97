"""Files as answers, for pages and the API alike."""

from collections.abc import Iterable

from flask import Response, g, request

from labeling import export
from webapp.actions import exporting, importing


def attachment(content: Iterable[bytes], media_type: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{g.project.name}-{name}"'}
    return Response(content, mimetype=media_type, headers=headers)


def exported(kind: str) -> Response:
    wanted = exporting.Request.from_query(kind, request.args)
    content = exporting.content(g.project, wanted, g.member)
    return attachment(content, wanted.media_type, f"{kind}.{wanted.ending}")


def rejected_rows(import_id: int) -> Response:
    content = export.stream([importing.rejected_rows(g.project, import_id)], "csv")
    return attachment(content, export.MEDIA_TYPES["csv"], f"import-{import_id}-rejected.csv")
