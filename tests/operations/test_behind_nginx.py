"""Runs the nginx example from the deployment page, with HTTPS and a sub-path."""

import re
from dataclasses import replace

import pytest
import requests

from tests.support.nginx import behind_nginx
from tests.support.processes import Server
from webapp.accounts import accounts
from webapp.members import members

FORGED = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "elsewhere.example", "X-Forwarded-Prefix": "/x"}

pytestmark = pytest.mark.database("sqlite")


@pytest.fixture
def proxied(installation, tmp_path):
    """The public address, and the certificate to trust."""
    with Server(replace(installation, proxies=1)) as server, behind_nginx(server, tmp_path) as public:
        yield public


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
                assert not re.findall(
                    r'(?:href|src|action|data-[\w-]+)="/(?!tagvote[/"])[^"]*', linked.text
                ), address


def test_forwarded_headers_are_ignored_unless_a_proxy_is_configured(server):
    answer = requests.get(f"{server.url}/", headers=FORGED | {"SCRIPT_NAME": "/x"})
    assert answer.ok and answer.url.startswith(f"{server.url}/sign-in")
    assert "Secure" not in answer.headers["Set-Cookie"] and "/x/" not in answer.text
