"""The labelling page in Chromium, against gunicorn."""

import html
import time

import pytest

from tests.support.browsing import join, saved, sign_in, tweet, vote
from tests.support.processes import wait_for
from webapp.accounts import secret_links
from webapp.db.database import db, writing
from webapp.db.query import Query
from webapp.db.tables.corpus import Item, Post, Target
from webapp.db.tables.labelling import Flag
from webapp.members import invitations
from webapp.projects import guidelines

PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
VOTES = Query("""
    SELECT m.name, i.text, v.label FROM votes v JOIN members m ON m.id = v.member_id
    JOIN items i ON i.id = v.item_id WHERE v.current ORDER BY v.id""")


def stored():
    return [tuple(row) for row in VOTES()]


@pytest.fixture
def project(site):
    return site.project(items=30, votes="2", repeat_share=0)


@pytest.fixture
def link(project, server):
    return f"{server.url}/join/{secret_links.secret_of(invitations.create_join_link(project, None))}"


@pytest.fixture
def new_page(browser):
    contexts, errors = [], []

    def open_page(**options):
        contexts.append(context := browser.new_context(**options))
        context.set_default_timeout(20_000)
        context.on("weberror", lambda error: errors.append(error.error))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(new_page, link):
    join(page := new_page(), link, "Ana")
    tweet(page)
    return page


def test_a_page_that_is_left_gives_its_tweets_back_soon_and_keeps_them_if_it_returns(page):
    def seconds_held():
        return Query("SELECT max(expires_at) FROM claims WHERE status = 'held'").value() - time.time()

    first = tweet(page)
    page.goto("about:blank")
    wait_for(lambda: seconds_held() < 60)
    page.go_back()
    assert tweet(page) == first
    wait_for(lambda: seconds_held() > 500)
    page.click("#sign-out button")
    wait_for(lambda: seconds_held() < 60)


def test_keys_vote_skip_flag_and_undo_and_each_counts_once(page, project):
    first = tweet(page)
    page.reload()
    assert tweet(page) == first
    for _ in range(4):
        page.keyboard.down("1")  # held
    page.keyboard.up("1")
    second = vote(page, "2")
    page.keyboard.press("u")
    assert tweet(page) == second
    saved(page)
    assert stored() == [("Ana", first, 0)]
    page.dblclick("[data-label=neutral]")
    skipped = vote(page, "s")
    flagged = vote(page, "f")
    page.keyboard.type("1 is not a vote here")
    page.keyboard.press("Enter")
    page.keyboard.press("g")
    page.keyboard.press("1")
    assert page.is_visible("#guidelines-dialog")
    saved(page)
    assert stored() == [("Ana", first, 0), ("Ana", second, 2), ("Ana", skipped, None), ("Ana", flagged, None)]
    assert db.session.query(Flag).one().note == "1 is not a vote here"
    assert page.inner_text("#count") == "Labelled: 2"

    assert page.is_hidden("#outdated")
    guidelines.publish(project, None, "New rules")
    page.keyboard.press("Escape")
    vote(page)
    page.click("#outdated a")
    page.wait_for_selector("text=New rules")


def test_votes_outlast_going_offline_a_closed_tab_and_a_server_crash(page, server):
    context, address = page.context, page.url
    context.set_offline(True)
    texts = [vote(page) for _ in range(5)]
    page.wait_for_selector("[data-state=offline]")
    page.keyboard.press("u")
    assert vote(page, "2") == texts[-1]
    assert "Not sent yet: 5" in page.inner_text("#saving") and stored() == []
    page.close()
    context.set_offline(False)
    page = context.new_page()
    page.goto(address)
    saved(page)
    assert stored() == [("Ana", text, int(text == texts[-1])) for text in texts]

    tweet(page)
    server.kill()
    last = vote(page)
    page.wait_for_selector("#saving.kept")
    server.start()
    saved(page)
    assert stored()[5:] == [("Ana", last, 0)]


def test_two_tabs_move_on_together(page):
    other = page.context.new_page()
    other.goto(page.url)
    assert tweet(other) == tweet(page)
    texts = []
    for tab in (page, other) * 4:
        wait_for(lambda tab=tab: tweet(tab) not in texts, 10, "the other tab")
        texts.append(vote(tab))
    saved(other)
    assert sorted(stored()) == sorted(("Ana", text, 0) for text in texts)


def test_on_a_shared_computer_an_outbox_waits_for_its_owner(page, link, server):
    context = page.context
    context.clear_cookies()  # the sign-in expires
    anas = vote(page, "2")
    page.wait_for_selector("[data-state=signed-out]")
    assert "Not sent yet: 1" in page.inner_text("#saving")

    join(other := context.new_page(), link, "Ben")
    bens = vote(other)
    saved(other)
    page.evaluate("dispatchEvent(new Event('online'))")
    page.wait_for_selector("[data-state=someone-else]")
    page.keyboard.press("1")
    assert stored() == [("Ben", bens, 0)]

    other.click("#sign-out button")
    sign_in(other, "Ana")
    tweet(other)
    saved(other)
    assert stored() == [("Ben", bens, 0), ("Ana", anas, 1)]
    page.evaluate("dispatchEvent(new Event('online'))")
    vote(page)
    saved(page)
    assert [name for name, *_ in stored()] == ["Ben", "Ana", "Ana"]


def test_on_a_phone_any_tweet_stays_text_and_the_buttons_stay_put(site, new_page, server):
    project = site.project(votes="1", repeat_share=0, quota=4)
    texts = [
        "😀😀 Vote Lima!",
        "word " * 400 + "x" * 200,
        "مرحبا بالعالم\nسطر ثان",
        "<img src=x onerror=alert(1)> &amp; &lt;b&gt;",
    ]
    first, *_ = site.add_items(project, texts)
    with writing():
        db.session.add(target := Target(project_id=project.id, name="Lima", aliases=["Lima"]))
        db.session.flush()
        db.session.get(Item, first).target_id = target.id
        post = db.session.get(Post, first)
        post.context, post.author = "Who should win?", "a_secret_author"
    page, requested = new_page(**PHONE, locale="es-MX"), []
    page.on("request", lambda request: requested.append(request.url))
    join(
        page,
        f"{server.url}/join/{secret_links.secret_of(invitations.create_join_link(project, None))}",
        "<b>Ana",
    )
    places, seen = [], []
    for _ in texts:
        seen.append(tweet(page))
        places.append([button.bounding_box() for button in page.locator(".desk button:visible").all()])
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        if seen[-1] == texts[0]:
            assert page.inner_text("#text mark") == page.inner_text("#target-question bdi") == "Lima"
            assert page.is_visible("text=Who should win?") and "a_secret_author" not in page.content()
        assert page.locator("#text:dir(rtl)").count() == (seen[-1] == texts[2])
        page.wait_for_timeout(550)  # any sooner is a double tap
        page.tap("button:has-text('Positivo')")
    assert sorted(seen) == sorted(map(html.unescape, texts))
    assert all(each == places[0] for each in places)
    assert all(box["height"] >= 44 and box["y"] + box["height"] <= 640 for box in places[0])
    page.wait_for_selector("[data-state=quota]")
    assert page.inner_text("#count") == "4 de 4"
    assert all(url.startswith(server.url) for url in requested)
