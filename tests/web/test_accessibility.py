"""Every main page, full of the demo's data, under axe-core."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.support.browsing import tweet
from tests.support.processes import Server
from webapp.accounts import account_links, secret_links
from webapp.demo import building
from webapp.members import invitations
from webapp.practice import practice
from webapp.projects import projects

RULES = {"resultTypes": ["violations"]}
# Those that depend on colours or on the width of the screen.
PHONE_RULES = RULES | {"runOnly": ["color-contrast", "scrollable-region-focusable", "target-size"]}


@pytest.mark.database("sqlite")
def test_main_pages_are_accessible_in_light_and_dark_and_fit_a_phone(site, installation, browser):
    building.ensure(lambda *_: None)
    project = projects.named("demo")
    practice.add(project, None, project.id_base + 1, 0, "An explanation.")
    secret = secret_links.secret_of(invitations.create_join_link(project, None))
    problems, axe_script = [], Axe().axe_script

    def check(name):
        page.evaluate(axe_script)
        for scheme, width, rules in (("dark", 360, PHONE_RULES), ("light", 1280, RULES)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 720})
            if page.evaluate("document.documentElement.scrollWidth") > width:
                problems.append(f"{name} is wider than {width} px")
            for violation in page.evaluate("rules => axe.run(rules).then(found => found.violations)", rules):
                problems.append(
                    f"{name}, {scheme}: {violation['id']} at {violation['nodes'][0]['html'][:150]}"
                )

    def addresses(selector):
        return page.eval_on_selector_all(selector, "links => links.map(link => link.pathname)")

    with Server(installation, "--no-worker") as server, browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        for path in ("/sign-in", f"/join/{secret}", "/nowhere"):
            page.goto(server.url + path)
            check(path)
        page.goto(server.url + account_links.sign_in_path(building.visitor()))
        paths = addresses(".side a")
        assert len(paths) > 15
        paths += ["/", "/account", "/p/demo/practice", "/p/demo/settings/guide"]
        for path in paths:
            assert page.goto(server.url + path).ok, path
            if path.endswith("/label"):
                tweet(page)
                page.keyboard.press("g")
                check("The guidelines")
                page.keyboard.press("Escape")
                page.keyboard.press("1")
            check(path)
            if path.endswith(("/settings", "/members")):
                paths += [tab for tab in addresses(".tabs a") if tab not in paths]
    assert problems == []
