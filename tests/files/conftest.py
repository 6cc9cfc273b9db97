import pytest

from labeling.corpus.options import Options
from webapp.actions import importing


@pytest.fixture
def load(tmp_path):
    def run(project, content, progress=None, **options):
        (tmp_path / "a.csv").write_text(content, encoding="utf-8")
        return importing.import_files(project, [tmp_path / "a.csv"], Options(**options), progress)

    return run
