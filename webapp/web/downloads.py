"""Files as answers, for pages and the API alike."""

from collections.abc import Iterable
from tempfile import TemporaryFile

from flask import Response, g, request
from werkzeug.wsgi import wrap_file


def attachment(content: Iterable[bytes], media_type: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{g.project.name}-{name}"'}
    # Over HTTP/1.0, nginx's default, only a stated length shows that a file is whole.
    if request.environ["SERVER_PROTOCOL"] == "HTTP/1.0":
        file = TemporaryFile()  # noqa: SIM115 (the response closes it)
        try:
            file.writelines(content)
        except BaseException:
            file.close()
            raise
        headers["Content-Length"] = str(file.tell())
        file.seek(0)
        content = wrap_file(request.environ, file)
    return Response(content, mimetype=media_type, headers=headers)
