import pandas as pd
import pytest

from labeling.corpus.options import Options
from tests.models.made_up import made_up
from webapp.imports import importing
from webapp.models import training


@pytest.fixture
def study(site, tmp_path):
    """With a model, and the targets Ada and Bo from a column named candidate."""
    project, (texts, labels) = site.project(labels="sentiment"), made_up(40)
    table = pd.DataFrame({"text": texts, "label": labels, "candidate": ["Ada", "Bo"] * 20})
    table.to_csv(tmp_path / "gold.csv", index=False)
    importing.import_files(project, [tmp_path / "gold.csv"], Options(label="label", target="candidate"))
    training.train_now(project)
    return project
