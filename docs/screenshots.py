"""Regenerates docs/images from the demo. Run it from the checkout: python -m docs.screenshots"""

import io
import re
import shutil
import tempfile
from datetime import date
from pathlib import Path
from random import Random

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from tests.support.browsing import join, saved, tweet
from tests.support.processes import Server, wait_for
from webapp.config import Settings
from webapp.demo import election

IMAGES = Path(__file__).parent / "images"


def save(page: Page, name: str) -> None:
    # A palette makes the file a third of the size. The default method merges white with the background.
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.quantize(256, Image.Quantize.MEDIANCUT).save(IMAGES / f"{name}.png", optimize=True)


def open_page(page: Page, name: str) -> None:
    page.locator(".side").get_by_role("link", name=name, exact=True).click()
    page.wait_for_selector("[data-job]", state="detached", timeout=120_000)
    page.wait_for_load_state("networkidle")
    page.mouse.move(0, 0)


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Settings(Path(folder)), command="demo") as server,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(viewport={"width": 1200, "height": 860}).new_page()
        page.goto(wait_for(lambda: re.search(r"http\S+/enter/\w+", server.output))[0])
        for name in ("Dashboard", "Review", "Models", "Estimates"):
            open_page(page, name)
            # A note may push the estimates' chart down.
            page.set_viewport_size({"width": 1200, "height": 980 if name == "Estimates" else 860})
            save(page, name.lower())
        page.set_viewport_size({"width": 1200, "height": 860})

        tweets = Path(folder, "made-up-tweets.csv")
        election.write_posts(tweets, date.today(), Random(2))
        open_page(page, "Imports")
        page.set_input_files("#file", tweets)
        page.get_by_role("button", name="Upload and preview").click()
        page.get_by_role("button", name="Import", exact=True).wait_for()
        save(page, "import")

        # The annotator's view has no side bar, so these join as a new person.
        open_page(page, "Members")
        page.get_by_role("link", name="Invite people").click()
        save(page, "invite")
        link = page.get_by_label("Join link").first.input_value()
        page = browser.new_context(viewport={"width": 960, "height": 600}).new_page()
        join(page, link, "Student")
        tweet(page)
        saved(page)
        page.mouse.move(0, 0)
        save(page, "labelling")

        phone = browser.new_context(
            storage_state=page.context.storage_state(),
            viewport={"width": 360, "height": 640},
            device_scale_factor=1.5,
            color_scheme="dark",
            is_mobile=True,
        ).new_page()
        phone.goto(page.url)
        tweet(phone)
        save(phone, "labelling-phone")


if __name__ == "__main__":
    main()
