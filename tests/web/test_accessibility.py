"""Every main page, full of the demo's data, under axe-core."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from labeling.collecting.events import Batch, Gap
from labeling.collecting.settings import KINDS
from tests.attaching.conftest import folder, scheduler  # noqa: F401
from tests.support import folders
from tests.support.browsing import tweet
from tests.support.collecting import bring, idle_collector, post
from tests.support.processes import Server
from tests.targets import test_suggestions
from webapp.accounts import account_links, secret_links
from webapp.collecting import collectors
from webapp.demo import building
from webapp.drift import drift
from webapp.members import invitations
from webapp.practice import practice
from webapp.projects import projects
from webapp.targets import suggestions

RULES = {"resultTypes": ["violations"]}
# Those that depend on colours or on the width of the screen.
PHONE_RULES = RULES | {"runOnly": ["color-contrast", "scrollable-region-focusable", "target-size"]}


@pytest.fixture
def tracker(site, folder):  # noqa: F811
    """What the demo lacks. Returns the pages that show it."""
    project = folders.race(site, "tracker")
    folder.write("a.parquet", folders.posts(300))
    folder.attach(project)
    rows = test_suggestions.posts(*test_suggestions.by_many("Ada * #AdaWins *", 16))
    tweets = [post(number, text, author, 1_930_100_000) for number, (author, text) in enumerate(rows)]
    gap = Gap(1_930_200_000, 1_930_400_000, "Made up.")
    bring(project, idle_collector(project), Batch({}, tweets, gaps=[gap], trouble="Made up."))
    collectors.pause(project, None, idle_collector(project, "folder", path=str(folder.path)))
    assert suggestions.current(project)["suggestions"]
    pages = ["collecting", *(f"collecting/{kind}" for kind in KINDS), "folder", "targets/suggestions"]
    return [f"/p/tracker/{page}" for page in pages]


@pytest.mark.database("sqlite")
def test_main_pages_are_accessible_in_light_and_dark_and_fit_a_phone(site, installation, browser, tracker):
    building.ensure(lambda *_: None)
    project = projects.named("demo")
    practice.add(project, None, project.id_base + 1, 0, "An explanation.")
    secret = secret_links.secret_of(invitations.create_join_link(project, None))
    assert drift.current(project)["course"]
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
        paths += ["/", "/account", "/p/demo/practice", "/p/demo/settings/guide", "/p/demo/models/drift"]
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
        page.goto(server.url + account_links.sign_in_path(site.user("root", admin=True)))
        for path in tracker:
            assert page.goto(server.url + path).ok, path
            check(path)
    assert problems == []
