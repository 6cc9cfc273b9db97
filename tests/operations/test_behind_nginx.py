"""Runs the nginx example from the deployment page, with HTTPS and a sub-path."""

import re
import shutil
import socket
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import requests

from tests.support.processes import Server, wait_for
from webapp.accounts import accounts
from webapp.members import members

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
FORGED = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "elsewhere.example", "X-Forwarded-Prefix": "/x"}

pytestmark = pytest.mark.database("sqlite")


@pytest.fixture
def proxied(installation, tmp_path):
    """The public address, and the certificate to trust."""
    if NGINX is None:
        pytest.skip("nginx is not installed. Get it with: apt-get install nginx-light")
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *options.split(), "-out", certificate, "-keyout", key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    page = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    example = re.search(r"```nginx\n(.*?)```", page, re.S)[1]
    with Server(replace(installation, proxies=1)) as server:
        example = example.replace("listen 443", f"listen 127.0.0.1:{port}").replace(
            "http://127.0.0.1:8000", server.url
        )
        example = re.sub(r"ssl_certificate .*;", f"ssl_certificate {certificate};", example)
        example = re.sub(r"ssl_certificate_key .*;", f"ssl_certificate_key {key};", example)
        scratch = "".join(
            f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid pid; events {}"
            f"http {{ access_log off; {scratch} {example} }}"
        )
        with subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
            try:
                wait_for((tmp_path / "pid").exists, 10, "nginx")
                yield f"https://127.0.0.1:{port}/tagvote", str(certificate)
            finally:
                nginx.terminate()


def test_everything_works_under_a_sub_path_with_https(site, proxied):
    url, certificate = proxied
    project = site.project(items=5)
    members.add(project, "ana", "coordinator", accounts.create("ana", "a long password"))
    with requests.Session() as browser:
        browser.trust_env, browser.verify = False, certificate
        page = browser.get(f"{url}/p/study/label", headers=FORGED)
        token = re.search(r'csrf-token" content="([^"]+)', page.text)[1]
        page = browser.post(page.url, {"name": "ana", "password": "a long password", "csrf_token": token})
        assert page.ok and page.url == f"{url}/p/study/label"
        (cookie,) = (cookie for cookie in browser.cookies if cookie.name == "tagvote")
        assert cookie.secure and cookie.path == "/tagvote" and cookie.has_nonstandard_attr("HttpOnly")

        token = re.search(r'csrf-token" content="([^"]+)', page.text)[1]
        answer = browser.post(f"{url}/api/v1/projects/study/votes", json={}, headers={"X-CSRFToken": token})
        assert len(answer.json()["claims"]) == 1

        origin = url.removesuffix("/tagvote")
        for address in set(re.findall(r'(?:href|src)="(/[^"]*)"', page.text)):
            linked = browser.get(origin + address)
            assert linked.ok, address
            if linked.headers["Content-Type"].startswith("text/html"):
                assert not re.findall(r'(?:href|src|action|data-[\w-]+)="/(?!tagvote/)[^"]*', linked.text), (
                    address
                )


def test_forwarded_headers_are_ignored_unless_a_proxy_is_configured(server):
    answer = requests.get(f"{server.url}/", headers=FORGED | {"SCRIPT_NAME": "/x"})
    assert answer.ok and answer.url.startswith(f"{server.url}/sign-in")
    assert "Secure" not in answer.headers["Set-Cookie"] and "/x/" not in answer.text
