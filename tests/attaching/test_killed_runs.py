"""With real processes."""

import pandas as pd
import psutil
import pytest

from tests.support.folders import posts, race, sizes
from tests.support.processes import Process, wait_for
from webapp.attaching import describing
from webapp.db.database import db, settings


@pytest.mark.database("sqlite")
def test_neither_a_killed_run_nor_a_lost_worker_changes_the_result(site, installation, tmp_path):
    (folder := tmp_path / "posts").mkdir()
    table = pd.concat([posts(3000, 3000 * number) for number in range(30)])
    for number in range(30):
        table[3000 * number : 3000 * (number + 1)].to_parquet(folder / f"{number:02}.parquet")
    project = race(site)

    def done():
        return len(list(settings().ledgers(project.id).rglob("[!p]*.ledger")))

    with Process(installation, "attach", "study", folder, "--workers", 1, "--size", 200) as run:
        wait_for(done)
        run.kill()
        before = done()
        run.start()
        wait_for(lambda: done() > before)
        family = psutil.Process(run.process.pid).children(recursive=True)
        max(family, key=lambda each: each.cpu_times().user).kill()
        assert run.process.wait(120) == 0, run.output
        assert f"(read now: {30 - before})" in run.output

    db.session.expire_all()
    assert describing.describe(project, True)["posts"] == len(table)
    about = table["text"][table["text"].str.contains("Ada")].str.removeprefix("RT @somebody: ")
    assert sizes(project)[None, None, None, "Ada"] == about.nunique()
    assert sizes(project, every_post=True)[None, None, None, "Ada"] == len(about)
