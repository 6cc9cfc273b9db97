import html
import re
from datetime import date, timedelta

import numpy as np
import pytest
from matplotlib.colors import to_hex

from training.recipes import recipe_class, summaries
from webapp.estimates import estimates, stored_estimates
from webapp.estimates.views import View
from webapp.models import lexicons, sources, training
from webapp.projects import seeds
from webapp.quality import settling
from webapp.reports import charts, funnel, report
from webapp.web import charts as house_style


def tweets(days=28):
    """12 texts a candidate, 4 in the South. Of each 4, one is positive and two are negative."""
    rows = ["id,text,time,region,target,author,label"]
    for number in range(36):
        target, own = ("Ada", "Bo", "Cy")[number % 3], number // 3
        label = ("positive", "negative", "negative", "not-political")[own % 4]
        region = "South" if own < 4 else "North"
        when = f"2031-03-{1 + number % days:02} {number % 24:02}:30"
        rows.append(f"{number},{target} tweet {number},{when},{region},{target},mx_poster,{label}")
    rows += ["40,Ada tweet 0,2031-03-01,North,Ada,mx_poster,", "41,Short,,,Ada,,", "42,,,,Ada,,"]
    return "\n".join(rows)


@pytest.fixture
def study(site, load):
    def study(days=28):
        project = site.project()
        load(project, tweets(days), target="target", label="label", region="region", min_words=3)
        return project

    return study


def add_polls(site, project, count):
    ends = [date(2031, 3, 1) + timedelta(number % 28) for number in range(count)]
    table = "pollster,end,Ada,Bo,Cy\n" + "".join(f"P{at},{end},30,20,10\n" for at, end in enumerate(ends))
    path = "/api/v1/projects/study/polls?name=polls.csv"
    assert site.api(site.member(project, "Cleo", "coordinator")).post(path, data=table).json["polls"] == count


def read(site, project, query=""):
    answer = site.api(site.member(project, f"Ria {query}", "researcher")).get(
        f"/api/v1/projects/study/report?{query}"
    )
    assert answer.status_code == 200, answer.text
    return " ".join(html.unescape(re.sub(r"</?bdi>", "", answer.text)).split())


def words(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page).split())


def test_it_says_how_the_figures_were_made_and_names_no_author(site, study):
    project = study()
    lexicons.edit(project, None, {"tweet": 1, "nasty": -1})
    training.train_now(project, "brazil")
    page = read(site, project, "period=half-month")
    for said in (
        "Rows read 39 Could not be used −1 Filtered: too short −1 Posts kept 37",
        "Ada 13 12 12 9 3 6 9",
        "The whole race 37 36 36 27 9 18 27",
        "at least 3 words",
        "the 1st to the 15th",
        "lexicon of 2 entries",
        f"seed is {seeds.of(project)}",
    ):
        assert said in words(page)
    assert re.search(r"Tagvote \d+\.\d+", page) and "was trained" not in page
    assert "mx_poster" not in page and "<details" not in page


def test_a_regions_report_has_the_regions_counts(site, study):
    project = study()
    page = words(read(site, project, "region=South"))
    assert "cover 12 items in South" in page and "in South, 12 have a settled label" in page
    assert "Ada 4 4 4 3 1 2 3" in page
    counts = funnel.of_items(project, ["Ada", "Bo"], "North", every_post=True)
    assert (counts.by_target["Ada"], counts.others.items) == ((9, 9, 9, 9, 7, 3, 4), 8)


def test_polls_are_rescaled_or_called_not_comparable(site, study):
    add_polls(site, project := study(), 1)
    published, rescaled = (words(read(site, project, f"period=all&rescale={word}")) for word in ("0", "true"))
    assert "not comparable" in published and "30.0% 20.0% 10.0%" in published
    assert "50.0% 33.3% 16.7%" in rescaled and "30.0%" not in rescaled and "not comparable" not in rescaled


def test_it_knows_which_recipes_are_rules():
    assert set(report.RULES) == {name for name in summaries() if not recipe_class(name).needs_labels}
    assert set(report.WITH_LEXICON) <= set(summaries())


@pytest.fixture
def drawn(monkeypatch):
    """The figure of a chart, before it is rendered."""

    def drawn(project, name, **options):
        with monkeypatch.context() as patch:
            patch.setattr(house_style, "remembered", lambda _, draw: draw())
            patch.setattr(house_style, "render", lambda figure, *_, **__: figure)
            return charts.draw(View.of(project, stored_estimates.current(project), options), name, "svg", {})

    return drawn


def test_a_chart_names_its_region_and_a_candidate_keeps_a_colour(study, drawn):
    def colours(figure):
        return {
            line.get_label(): to_hex(line.get_color())
            for line in figure.axes[0].lines
            if line.get_label()[0] != "_"
        }

    before = colours(drawn(project := study(), "time", period="half-month"))
    estimates.save_choices(project, None, ["Bo", "Cy"], False, None)
    assert colours(drawn(project, "time", period="half-month")) == {
        name: before[name] for name in ("Bo", "Cy")
    }
    assert len(set(before.values())) == 3
    for name in ("time", "targets"):
        assert "in South" in drawn(project, name, region="South", period="week").get_suptitle()


def test_many_polls_are_averaged_beneath_the_lines(site, study, drawn):
    add_polls(site, project := study(), 100)
    lines = drawn(project, "time", period="week").axes[0].lines
    marks = [line for line in lines if line.get_marker() == "D"]
    assert [len(line.get_xdata()) for line in marks] == [12] * 3
    assert np.allclose(marks[0].get_ydata(), 0.3) and marks[0].get_zorder() < lines[0].get_zorder()


@pytest.mark.parametrize("n_polls", [0, 1, 28])
def test_a_corpus_of_one_day_gets_an_axis_of_days(site, study, drawn, n_polls):
    project = study(days=1)
    if n_polls:
        add_polls(site, project, n_polls)
    assert np.ptp(drawn(project, "time", period="day").axes[0].get_xlim()) <= 3


def test_the_funnel_and_the_analysis_table_leave_out_excluded_posts(site, study, command, tmp_path):
    project = study()
    command("exclude", "study", "--where", "region=South")
    page = words(read(site, project))
    assert "Excluded later −12 Posts in use 25" in page and "The whole race 25 25 25" in page
    command("export", "study", "analysis", "-o", tmp_path / "analysis.jsonl")
    assert len((tmp_path / "analysis.jsonl").read_text().splitlines()) == 25


def test_hours_and_labels_are_drawn_and_reported(site, load, drawn):
    project = site.project(labels="political")
    load(project, re.sub("positive|negative", "political", tweets(days=1)), label="label", target="")
    axes = drawn(project, "time").axes[0]
    assert [line.get_label() for line in axes.lines if line.get_label()[0] != "_"] == [
        "political",
        "not-political",
    ]
    assert 0.9 < np.ptp(axes.get_xlim()) < 1.1
    assert "12:00" in axes.xaxis.get_major_formatter().format_ticks(axes.get_xticks())
    page = words(read(site, project))
    assert "A period is one hour" in page and "not-political 2031-03-01T09:00 All items 100.0%" in page


@pytest.mark.database("sqlite")
def test_a_report_just_after_a_vote_counts_it_without_storing_every_table(site, load, monkeypatch):
    project = site.project(votes="1")
    load(project, tweets() + "\n50,Ada again,2031-03-02,North,Ada,mx_poster,", target="target", label="label")
    before = read(site, project)
    monkeypatch.setattr(settling, "MOST_UNWEIGHED", 1)
    site.label(site.member(project, "Ann"), "positive")
    stored = stored_estimates.latest(project)
    quick = read(site, project, "a=1")
    assert stored_estimates.latest(project) == stored
    stored_estimates.current(project)
    assert stored_estimates.latest(project) != stored
    figures = [re.findall(r"\d+\.\d%", page) for page in (before, quick, read(site, project, "b=1"))]
    assert figures[0] != figures[1] == figures[2]


@pytest.mark.database("sqlite")
def test_a_report_scores_the_machines_again_only_after_more_than_a_few_votes(site, load, monkeypatch):
    project = site.project(votes="1")
    load(project, "text,bot\nOne,positive\nTwo,negative\n", predicted=["bot"])
    sources.scored(project)
    site.label(site.member(project, "Ann"), "positive")
    settling.settle(project)
    for few, scored in ((1, 0), (0.01, 2)):
        monkeypatch.setattr(settling, "MOST_UNWEIGHED", few)
        assert sources.scored(project, may_lag=True)["sources"][0]["scored"] == scored
