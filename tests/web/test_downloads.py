import pytest

from labeling import export
from webapp.errors import Conflict


@pytest.mark.database("sqlite")
def test_over_http_1_0_a_download_states_its_length_or_fails_outright(site, monkeypatch):
    def break_midway(*_):
        yield b"id,text\n"
        raise Conflict("An import was taken back.")

    api = site.api(site.member(site.project(items=1), "ana", "researcher"))
    asked = {
        "path": "/api/v1/projects/study/exports/gold",
        "environ_overrides": {"SERVER_PROTOCOL": "HTTP/1.0"},
    }
    whole = api.get(**asked)
    assert whole.content_length == len(whole.data) > 0
    monkeypatch.setattr(export, "stream", break_midway)
    assert api.get(**asked).status_code == 409
