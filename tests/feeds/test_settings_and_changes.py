import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeling.collecting.changes import Changes
from labeling.collecting.filters import Filter
from labeling.collecting.settings import Bluesky, Folder, Mastodon
from labeling.errors import InputError


def test_addresses_and_hashtags_are_read_as_people_type_them():
    typed = Mastodon(" Example.org:443/@ana ", ["#Vote, #eleição", "vote"])
    assert (typed.server, typed.hashtags) == ("https://example.org", ["vote", "eleição"])
    assert Bluesky("ws://[::1]:6008/xrpc/").address == "ws://[::1]:6008/xrpc"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Bluesky(""), "wss://HOST"),
        (lambda: Bluesky("https://example.org"), "wss://HOST"),
        (lambda: Mastodon("https://ana:secret@example.org", ["a"]), "no name or password"),
        (lambda: Mastodon("example.org:port", ["a"]), "https://HOST"),
        (lambda: Mastodon("example.org", ["#"]), "from 1 to 40"),
        (lambda: Mastodon("example.org", ["../home"]), "no hashtag"),
        (lambda: Folder("posts"), "whole path"),
        (lambda: Folder("/posts", {"label": "x"}), "no reading option “label”"),
        (lambda: Filter(languages=("Spanish",)), "no language code"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(make, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        make()
    assert "secret" not in str(refusal.value)


def test_an_undeclared_language_passes_only_where_words_vouch_for_the_post():
    assert Filter(("vega",), ("es",)).speaks(["und"]) and Filter().speaks([])
    assert not Filter((), ("es",)).speaks([]) and not Filter(("vega",), ("es",)).speaks(["en", "und"])


def test_posts_whose_ids_a_spreadsheet_made_alike_are_kept_apart():
    changes = Changes()
    for text in ("one", "two", "one"):
        changes.add({"id": "629671409610944500", "text": text})
    assert [post["text"] for post in changes.batch(None, None).posts] == ["one", "two"]


@given(
    st.lists(st.tuples(st.sampled_from(["edit", "edit away", "delete", "close"]), st.sampled_from("abcd")))
)
def test_a_batch_has_the_effect_of_its_events_in_order(events):
    def post(key, text):
        return {"id": key, "text": text, "author_id": "ana" if key < "c" else "eva"}

    held, changes = {key: post(key, "old") for key in "ac"}, Changes()
    expected = dict(held)
    for number, (event, key) in enumerate(events):
        new = post(key, str(number))
        if event == "close":
            changes.close_account(new["author_id"])
            expected = {each: old for each, old in expected.items() if old["author_id"] != new["author_id"]}
            continue
        (changes.delete if event == "delete" else changes.replace)(key)
        expected.pop(key, None)
        if event == "edit":
            changes.add(new)
            expected[key] = new
    batch = changes.batch(None, None)
    kept = [old for key, old in held.items() if key not in batch.deleted + batch.replaced]
    kept = [old for old in kept if old["author_id"] not in batch.gone]
    assert sorted(kept + batch.posts, key=str) == sorted(expected.values(), key=str)
    assert not set(batch.deleted) & {each["id"] for each in batch.posts}
