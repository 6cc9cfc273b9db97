"""A large export through a real server, which leaves it to a child process."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from webapp.runner.execution import MANY_VOTES

CODERS = 25


def exporting_children(server):
    """The server has a process group of its own, so nobody else's process is among these."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            in_group = os.getpgid(int(process.name)) == server.process.pid
            if in_group and b"child_process" in (process / "cmdline").read_bytes():
                yield int(process.name)


@pytest.mark.database("sqlite")
@pytest.mark.skipif(not Path("/proc/self").exists(), reason="It finds the child through /proc.")
def test_a_large_export_is_whole_and_one_whose_child_dies_does_not_look_complete(site, load, server):
    project = site.project(labels="sentiment")
    # Long texts make the file far larger than the buffers, so the child waits until the client reads on.
    rows = (f"{'Long words ' * 60}{number}" + ",positive" * CODERS for number in range(MANY_VOTES // CODERS))
    header = ",".join(["text", *(f"coder_{number}" for number in range(CODERS))])
    load(project, "\n".join([header, *rows]), annotator_columns=["coder_*"])
    with requests.Session() as client:
        client.trust_env = False
        client.headers["Authorization"] = site.api(site.member(project, "Ria", "researcher")).environ_base[
            "HTTP_AUTHORIZATION"
        ]
        address = f"{server.url}/api/v1/projects/study/exports"

        with client.get(f"{address}/votes", stream=True, timeout=60) as broken:
            [child] = exporting_children(server)
            os.kill(child, signal.SIGKILL)
            assert broken.status_code == 200
            with pytest.raises(requests.exceptions.ChunkedEncodingError):
                list(broken.iter_content(1 << 20))

        whole = client.get(f"{address}/votes", timeout=60)
        assert whole.content.count(b'"positive"') == MANY_VOTES == whole.content.count(b"\n") - 1
