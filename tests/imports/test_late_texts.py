"""Labels that came with ids alone, and their tweets afterwards."""

import pytest

from labeling.errors import InputError
from tests.imports.test_importing import added, count, items, retarget
from webapp.db.tables.corpus import PostItem

VOTES = "id,who,label\n1,ana,positive\n1,bo,positive\n2,ana,neutral\n3,ana,negative\n9,ana,negative\n"
TWEETS = """id,date,about,text
1,2024-03-01,Núñez,Núñez wins
2,2024-03-02,Núñez,RT @a: núñez wins
3,2024-03-03,Brandt,He lost
4,2024-03-04,Núñez,núñez WINS
5,2024-03-05,Brandt,Brandt waits
"""


@pytest.mark.parametrize(("options", "third"), [({}, None), ({"target": "about"}, "Brandt")])
def test_tweets_imported_later_give_the_voted_items_their_texts(site, load, options, third):
    project = site.project()
    retarget(project, "Núñez")
    retarget(project, "Brandt")
    load(project, VOTES, label="label", annotator="who")
    account = load(project, TWEETS, **options)
    assert added(account) == (2, 1, 0, 0, 0)
    assert "Posts that had only an id and now have their text: 3." in account["notes"]
    expected = [
        ("1", "Núñez wins", "Núñez", 2),
        ("2", "RT @a: núñez wins", "Núñez", 1),
        ("3", "He lost", third, 1),
        ("9", "(no text) 9", None, 1),
        ("5", "Brandt waits", "Brandt", 0),
    ]
    assert items(project, "id", "text", "target", "votes") == expected
    assert items(project, "time")[0] == (1709251200,)

    assert added(load(project, TWEETS, **options)) == (0, 0, 0, 0, 0)
    assert added(load(project, VOTES, label="label", annotator="who")) == (0, 0, 0, 0, 1)
    assert retarget(project, "Costa")["retired"] == 0
    assert (items(project, "id", "text", "target", "votes"), count(PostItem)) == (expected, 6)


def test_an_import_that_fails_gives_no_item_a_text(site, load):
    project = site.project()
    load(project, VOTES, label="label", annotator="who")
    with pytest.raises(InputError, match="maybe"):
        load(project, "id,text,label\n1,Núñez wins,maybe\n", label="label")
    assert items(project, "text")[0] == ("(no text) 1",)
