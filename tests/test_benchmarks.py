import pytest

from benchmarks.everything_speed import timed


@pytest.mark.database("sqlite")
def test_a_page_that_does_not_answer_stops_the_benchmark(site):
    get = site.client(site.member(site.project(), "cora", "coordinator")).get
    assert timed(get, "/p/study/evaluations") > 0
    for refused, address in ((get, "/p/study/evaluations/1"), (site.client().get, "/p/study/evaluations")):
        with pytest.raises(RuntimeError, match="was not timed"):
            timed(refused, address)
