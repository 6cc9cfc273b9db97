"""Events a CPU second for each feed, with the real clients and the services' stand-ins in another process.

The posts are made up. Times are this process's, so they hold the client, the filter and the batches, and not
the storing.
"""

import argparse
import json
import multiprocessing
import random
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from labeling.collecting import listing
from labeling.collecting.filters import Filter
from labeling.collecting.settings import Bluesky, Folder, Mastodon
from labeling.collecting.sources import open_feed
from tests.support.jetstream_server import CID, POST, JetstreamServer
from tests.support.mastodon_server import MastodonServer

WORDS = (*(f"candidate{n}" for n in range(100)), *(f"party {n}" for n in range(90)), "elecci*", "#vota*")
FILTERS = {"192 words": Filter(WORDS), "192 words, Spanish": Filter(WORDS, ("es",)), "all posts": Filter()}


class NothingHeld:
    def ids_after(self, post_id, limit):
        return []

    def texts(self, ids):
        return {}


def made_up_text(rng):
    """Words of a long tail, as in real posts. One text in fifty names a candidate."""
    words = [f"wórd{int(rng.paretovariate(0.25)) % 500_000:x}" for _ in range(rng.randint(3, 35))]
    return " ".join(words + [f"Candidate{rng.randrange(100)}"] * (rng.random() < 0.02))


def fill_jetstream(server, count, rng):
    """Of the events, 90% are new posts, 8% deletions, 1% edits and 1% about accounts."""
    for _ in range(count):
        did, kind = f"did:plc:{rng.getrandbits(96):024x}", rng.random()
        other = {"uri": f"at://{did}/{POST}/3mmadeup22222", "cid": CID}
        picture = {"$type": "blob", "ref": {"$link": CID}, "mimeType": "image/jpeg", "size": 500_000}
        link = {"$type": "app.bsky.richtext.facet#link", "uri": "https://example.org/made-up/news-of-the-day"}
        image = {"alt": "", "image": picture, "aspectRatio": {"width": 4, "height": 3}}
        card = {"uri": link["uri"], "title": "Made up", "description": made_up_text(rng), "thumb": picture}
        extras = [
            (0.45, {"reply": {"root": other, "parent": other}}),
            (0.25, {"facets": [{"index": {"byteStart": 0, "byteEnd": 5}, "features": [link]}] * 2}),
            (0.2, {"embed": {"$type": "app.bsky.embed.images", "images": [image] * 2}}),
            (0.15, {"embed": {"$type": "app.bsky.embed.external", "external": card}}),
            (0.08, {"embed": {"$type": "app.bsky.embed.record", "record": other}}),
        ]
        fields = {
            key: value for chance, each in extras if rng.random() < chance for key, value in each.items()
        }
        if kind < 0.01:
            server.account(did, rng.choice([None, "deleted"]))
        elif kind < 0.09:
            server.delete(other["uri"])
        else:
            languages = rng.choice([["en"], ["en"], ["ja"], ["es"], ["pt-BR"], None])
            server.post(made_up_text(rng), did, languages, uri=other["uri"] if kind < 0.1 else None, **fields)
    return sum(len(event.frame) for event in server.events) / count


def fill_mastodon(server, count, rng):
    server.limit = 10**6
    profile = {"note": f"<p>{made_up_text(rng)}</p>", "created_at": "2022-11-01T00:00:00.000Z", "emojis": []}
    profile |= {f"{name}_count": 100 for name in ("followers", "following", "statuses")}
    profile |= dict.fromkeys(
        ("avatar", "avatar_static", "header", "header_static"), "https://example.org/" * 6
    )
    profile["fields"] = [{"name": "Site", "value": made_up_text(rng), "verified_at": None}] * 3
    for _ in range(count):
        server.statuses[server.post(made_up_text(rng) + " #vote", language="es")]["account"] |= profile
    return len(json.dumps(server.statuses)) / count


def serve(kind, fill, count, pipe):
    with kind() as server:
        pipe.send((server.address, fill(server, count, random.Random(1))))
        pipe.recv()


@contextmanager
def stand_in(kind, fill, count):
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=serve, args=(kind, fill, count, theirs))
    process.start()
    try:
        yield ours.recv()
    finally:
        ours.send(None)
        process.join()


def measure(name, settings, wanted, cursor, count, size):
    feed = open_feed(settings, wanted, cursor, NothingHeld())
    began, seen, posts = time.process_time(), 0, 0
    with closing(feed):
        while seen < count:
            batch = next(feed)
            assert not batch.trouble, batch.trouble
            seen, posts = seen + batch.seen, posts + len(batch.posts)
    rate = seen / (time.process_time() - began)
    print(f"| {name} | {seen:,} | {size:,.0f} | {posts / seen:.1%} | {rate:,.0f} |", flush=True)
    return batch.cursor


def write_tweets(path, first, count, rng):
    tweet = {"author_id": "7", "lang": "es", "created_at": "2026-05-01T12:00:00.000Z"}
    tweet["public_metrics"] = dict.fromkeys(("like_count", "reply_count", "retweet_count"), 3)
    tweets = (tweet | {"id": str(first + n), "text": made_up_text(rng)} for n in range(count))
    path.parent.mkdir(exist_ok=True)
    return path.write_text("".join(json.dumps(each) + "\n" for each in tweets))


def folders(count, days):
    rng, wanted = random.Random(1), FILTERS["192 words"]
    with TemporaryDirectory() as root:
        size = write_tweets(Path(root, "stream.jsonl"), 0, count, rng) / count
        measure("Folder, one file, 192 words", Folder(root), wanted, None, count, size)
    with TemporaryDirectory() as root:
        for hour in range(24 * days):
            size = write_tweets(Path(root, str(hour // 24), f"{hour}.jsonl"), 10 * hour, 10, rng) / 10
        time.sleep(listing.SETTLE_SECONDS)
        cursor = measure(f"Folder, {24 * days:,} files of 10", Folder(root), wanted, None, 240 * days, size)
        began = time.process_time()
        listing.Listing(root, cursor).changed_files()
        spent = 1000 * (time.process_time() - began)
    print(f"\nThen the cursor has {len(json.dumps(cursor)):,} bytes and a look takes {spent:.0f} ms.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=40_000)
    parser.add_argument("--statuses", type=int, default=2000)
    parser.add_argument("--days", type=int, default=365, help="of hourly files, in a subfolder a day")
    given, began = parser.parse_args(), time.time()
    print("| Feed and filter | Events | Bytes each | Passed | Events a CPU second |\n|---|--:|--:|--:|--:|")
    with stand_in(JetstreamServer, fill_jetstream, given.events) as (address, size):
        for name, wanted in FILTERS.items():
            cursor = {"address": address, "seq": None, "time": began}
            measure(f"Bluesky, {name}", Bluesky(address), wanted, cursor, given.events, size)
    with stand_in(MastodonServer, fill_mastodon, given.statuses) as (address, size):
        cursor = {"server": address, "since": 0, "asked": "", "round": began}
        cursor["after"] = {"vote": [int(began * 1000) << 16] * 3}
        settings, wanted = Mastodon(address, ["vote"]), FILTERS["192 words"]
        measure("Mastodon, 192 words", settings, wanted, cursor, given.statuses, size)
    folders(given.events, given.days)


if __name__ == "__main__":
    main()
