"""Files that are meant to be passed on name no author, even where a text does."""

import io
import zipfile

import pytest

from labeling.export.handles import without_authors
from tests.imports.test_importing import retarget
from webapp.corpus import import_records
from webapp.exports import exporting
from webapp.projects import guidelines
from webapp.runner import execution


def published(project, kind, **options):
    content = b"".join(exporting.content(project, exporting.Request(kind, **options)))
    with zipfile.ZipFile(io.BytesIO(content)) as files:
        return b"".join(map(files.read, files.namelist())).decode()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT @far.away: Yes! rt@other", "RT @user: Yes! rt@user"),
        ("@ana.Well done, @anabel and u/ana", "@user.Well done, @anabel and u/user"),
        ("Write to bo@ana or see x.com/home", "Write to bo@ana or see x.com/home"),
        ("https://twitter.com/far/status/1", "https://twitter.com/user/status/1"),
        ("at://did:plc:abc123/app.bsky.feed.post/3k", "at://user/app.bsky.feed.post/3k"),
    ],
)
def test_a_credit_and_a_mention_of_an_author_lose_the_name(text, expected):
    assert without_authors(text, "ana".__eq__) == expected


@pytest.mark.database("sqlite")
def test_the_bundle_and_the_chile_layout_name_no_author_but_a_target(site, load):
    project = site.project()
    retarget(project, "Alder", "@vote_alder")
    posts = """id,text,author,quoted,label,who
at://did:plc:quillon/app.bsky.feed.post/1,RT @quillon: Go @vote_alder,ana,,positive,cy
2,@Zebedee is wrong about Alder,vote_alder,RT @quillon: Hm,negative,cy
3,Alder it is,zebedee@made.up,,positive,cy
"""
    load(project, posts, gold="label", context="quoted")
    load(project, posts, label="label", annotator="who", context="quoted")
    guidelines.publish(project, None, "", [["RT @quillon: Go"], [], [], []])
    for kind in ("bundle", "chile"):
        content = published(project, kind)
        assert "RT @user: Go @vote_alder" in content
        assert "quillon" not in content and "Zebedee" not in content
    ids_only = published(project, "bundle", ids_only=True)
    assert "did:plc:quillon" in ids_only and "holds the id of its author's account" in ids_only


@pytest.mark.database("sqlite")
def test_labels_that_return_after_a_take_back_are_not_called_a_declared_sample(site, load):
    project, posts = site.project(votes="1", repeat_share=0), "id,text\n1,Sun\n2,Rain\n"
    load(project, posts)
    site.label(site.member(project, "cy"), "positive", 1)
    execution.run_now("take-back", project, import_id=import_records.listed(project)[0].id)
    load(project, posts)
    assert "declared" not in published(project, "bundle")
