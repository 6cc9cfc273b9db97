"""Doing in Chromium what an annotator does."""

import re

PASSWORD = "a long password"


def join(page, link, name):
    page.goto(link)
    page.fill("#name", name)
    page.fill("#password", PASSWORD)
    page.check("[name=consent]")
    page.click("button.primary")
    page.wait_for_url(re.compile("/label$"))


def sign_in(page, name):
    page.fill("#name", name)
    page.fill("#password", PASSWORD)
    page.click("button.primary")


def tweet(page):
    page.wait_for_selector("#tweet")
    return page.inner_text("#text")


def vote(page, key="1"):
    """Press a key on the next tweet, and return that tweet."""
    text = tweet(page)
    page.keyboard.press(key)
    return text


def saved(page):
    page.wait_for_selector("#saving.saved")
