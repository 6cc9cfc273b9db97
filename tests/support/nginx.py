"""The nginx example from the deployment page, with HTTPS and a sub-path."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.processes import wait_for

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")


@contextmanager
def behind_nginx(server, folder):
    """The public address of a server that trusts one proxy, and the certificate to trust."""
    if NGINX is None:
        pytest.skip("nginx is not installed. Get it with: apt-get install nginx-light")
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *options.split(), "-out", certificate, "-keyout", key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    page = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    example = re.search(r"```nginx\n(.*?)```", page, re.S)[1]
    example = example.replace("listen 443", f"listen 127.0.0.1:{port}")
    example = example.replace("http://127.0.0.1:8000", server.url)
    example = re.sub(r"ssl_certificate .*;", f"ssl_certificate {certificate};", example)
    example = re.sub(r"ssl_certificate_key .*;", f"ssl_certificate_key {key};", example)
    scratch = "".join(
        f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {scratch} {example} }}"
    )
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            wait_for((folder / "pid").exists, 10, "nginx")
            yield f"https://127.0.0.1:{port}/tagvote", str(certificate)
        finally:
            nginx.terminate()
