from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labeling.errors import InputError
from training.polls.comparison import compare
from training.polls.correlation import correlate
from training.polls.fieldwork import parse_day, split_span
from training.polls.poll import Poll, about, match_answers, other_candidates
from training.polls.reading import read_polls

START, END = date(2031, 4, 28), date(2031, 5, 2)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "polls.csv").write_text(text, encoding="utf-8")
        return read_polls(tmp_path / "polls.csv", **options)

    return read


def poll(day, pollster="Kite", kind="intention", **shares):
    return Poll(pollster, day, day, shares, kind)


@pytest.mark.parametrize(
    "text",
    [
        "pollster,start,end,sample size,Ada,Bo\nKite,2031-04-28,2031-05-02,1200,41.5,38\n",
        "Pollster;Since;Up to;N;Ada (%);Bo (%);Cy\n\nKite;28/04/2031;02/05/2031;1.200;41,5;38;-1\nAverage;;;;1;2;3\n",  # noqa: E501
        'Polling firm,Fieldwork date,Sample,Margin of error,Ada,Bo,Lead\nKite[3],28 Apr – 2 May 2031,"1,200 LV",3,41.5%,38%,3.5\n',  # noqa: E501
        "source,pollster,from,to,n,Ada,Bo\nhttp://example.org,Kite,2031-04-28,2031-05-02,1200,0.415,0.38\n",
        "poll_id,pollster,start_date,end_date,sample_size,party,answer,pct\n"
        "7,Kite,4/28/31,5/2/31,1200,X,Ada,41.5\n7,KITE,4/28/31,5/2/31,1200,Y,Bo,38\n",
    ],
)
def test_a_poll_reads_the_same_however_it_was_published(read, text):
    assert read(text) == [Poll("Kite", START, END, {"Ada": 0.415, "Bo": 0.38}, sample_size=1200)]


def test_results_are_read_from_votes_or_beside_pollsters(read):
    [result] = read('candidate,votes\nAda,"3,000"\nBo,"1,000"\nTotal,"4,000"\n', kind="result", day=END)
    assert result == Poll("Election", END, END, {"Ada": 0.75, "Bo": 0.25}, "result")
    listed = read("Candidate,Kite,Result\nAda,40,45\nBo,30,35\n", day=END)
    assert [(each.kind, each.shares["Bo"]) for each in listed] == [("intention", 0.3), ("result", 0.35)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,Ada,Bo\n01/02/2031,40,30\n", "day-first or month-first"),
        ("date,Ada,Bo\n2 May,40,30\n", "Row 2.*2 May"),
        ("pollster,Ada,Bo\nKite,40,30\n", "no dates"),
        ("date,Ada,Bo\n2031-05-02,40,300\n", "Row 2.*300"),
        ("date,Ada,Bo\n2031-05-02,70,60\n", "130%"),
        ("start,end,Ada\n2031-05-02,2031-04-28,40\n", "before it starts"),
        ("date,text\n2031-05-02,hello\n", "no shares"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.dates(date(1990, 1, 1), date(2050, 1, 1)),
    st.integers(0, 9),
    st.sampled_from(
        ["{:%d %b %Y} – {:%d %b %Y}", "{:%B %d}-{:%B %d, %Y}", "{} to {}", "{:%d/%m}-{:%d/%m/%Y}"]
    ),
)
def test_a_span_of_field_dates_is_read_back(start, days, spelling):
    end = start + timedelta(days)
    first, last = (parse_day(text, "day-first") for text in split_span(spelling.format(start, end)))
    assert (first.month, first.day, last) == (start.month, start.day, end)


def test_answers_find_their_candidates_and_the_others_are_named():
    published = poll(END, penalosa=0.2, Moss=0.2, Kit=0.1, Undecided=0.1, Zed=0.05)
    targets = {"Enrique Peñalosa": [], "Ann Moss": [], "Bo Moss": [], "Christine Roe": ["Kit"]}
    matches = match_answers(published.shares, targets)
    assert matches == {"penalosa": "Enrique Peñalosa", "Kit": "Christine Roe"}
    assert other_candidates([published], matches) == ["Moss", "Zed"]
    assert about(published, matches, rescale=True).shares["Christine Roe"] == pytest.approx(1 / 3)


def test_the_chile_comparison_has_the_errors_that_its_table_implies():
    day, estimate = date(2017, 10, 30), {"SP": 0.3584, "BS": 0.2727, "AG": 0.3689}
    polls = [
        poll(day - timedelta(20), "CEP", SP=0.5, BS=0.1, AG=0.1),
        poll(day, "CEP", SP=0.345, BS=0.085, AG=0.154),
        poll(date(2017, 11, 19), "Election", "result", SP=0.3664, BS=0.227, AG=0.2027),
        poll(date(2017, 12, 1), "CEP", SP=0.5, AG=0.5),
    ]
    arguments = estimate, polls, {name: name for name in estimate}, date(2017, 10, 16), date(2017, 10, 31)
    found = compare(*arguments)
    assert found.result.from_estimate == pytest.approx((0.008 + 0.0457 + 0.1662) / 3)
    assert [row.from_result for row in found.polls] == pytest.approx([(0.0214 + 0.142 + 0.0487) / 3])
    assert sum(compare(*arguments, rescale=True).result.poll.shares.values()) == pytest.approx(1)


def test_a_correlation_is_pearsons_over_interpolated_polls_and_counts_the_real_ones():
    days = np.datetime64(START) + np.arange(8).astype("timedelta64[D]")
    values = np.array([1, 3, np.nan, 2, 6, 5, 9, 100])
    offsets = {-30: 0.9, 0: 0.1, 4: 0.3, 6: 0.2}
    polls = [poll(START + timedelta(offset), Ada=share) for offset, share in offsets.items()]
    found = correlate(days, values, polls, "Ada")
    assert found.r == pytest.approx(np.corrcoef([1, 3, 2, 6, 5, 9], [0.1, 0.15, 0.25, 0.3, 0.25, 0.2])[0, 1])
    assert (found.polls, len(found.days)) == (3, 6)
    assert "two days" in correlate(days, values, polls[:1], "Ada").reason
    assert "never moves" in correlate(days, np.ones(8), polls, "Ada").reason
