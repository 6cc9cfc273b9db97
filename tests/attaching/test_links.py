"""A folder's column of links is read only for the recipes that use it."""

import numpy as np
import pandas as pd
import pytest

from labeling.corpus.options import Options
from labeling.corpus.posts import read_posts
from training.cluster.files import parquet_files
from training.cluster.parts import parts_of
from training.cluster.running import StoredModel
from training.folders import ledgers
from training.folders.reading import Reading, Task
from training.recipes import make_recipe
from training.storage import dump_model
from webapp.attaching.screening import ProjectScreen

pytestmark = pytest.mark.database("sqlite")


@pytest.mark.parametrize("recipe", ["netherlands", "auto"])
def test_a_post_with_links_is_scored_as_in_a_file(site, tmp_path, recipe):
    (folder := tmp_path / "posts").mkdir()
    labels = ["good", "bad"] * 20
    posts = {"text": [f"read this {at}" for at in range(40)], "urls": [[f"http://a.nl/{w}"] for w in labels]}
    pd.DataFrame(posts).to_parquet(folder / "a.parquet")
    (table,) = (each.rename(columns={"links": "link_words"}) for each in read_posts(folder / "a.parquet"))
    model = make_recipe(recipe).fit(table, labels)
    assert (model.predict_proba(table) != model.predict_proba(table["text"])).any() == model.reads_links

    screen, (part,) = ProjectScreen.of(site.project()), parts_of(parquet_files(folder))
    read = Reading(Options(), "UTC", [], screen, StoredModel(dump_model(model)), [0, 1], 2)(Task(part, {}))
    kind = ledgers.row_type(2)
    rows = np.sort(np.frombuffer(read.ledger[-40 * kind.itemsize :], kind), order="row")
    np.testing.assert_allclose(rows["chances"] / ledgers.CERTAIN, model.predict_proba(table), atol=1e-4)
