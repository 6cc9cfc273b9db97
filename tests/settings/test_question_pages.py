import pytest

from tests.support import codebooks
from tests.support.forms import form_on
from webapp.db.database import db
from webapp.members import participation
from webapp.projects import guidelines, projects, questions
from webapp.settings import project_settings, status

PAGE = "/p/study/settings/labels"


@pytest.fixture
def project(site):
    return site.project(labels="for,against", votes="1", items=3)


@pytest.fixture
def send(site, project):
    client = site.client(site.member(project, "Cleo", "coordinator"))

    def send(question, words, **typed):
        page = form_on(client.get(f"{PAGE}?question={question}"), words).send(client, True, **typed)
        db.session.refresh(project)
        return page

    return send


def names(project):
    return [question.name for question in project.codebook.questions]


def test_a_running_study_gains_a_question_and_items_come_back_for_it_alone(site, project, send):
    site.label(ann := site.member(project, "Ann"), "for")
    typed = {"name": "topics", "labels": "jobs, health", "choices": "several", "when": "label:for"}
    refused = send("", "Add the question", **typed | {"name": "2 topics"}, first="stance")
    assert refused.status_code == 400 and "<details open>" in refused.text and names(project) == ["label"]
    assert "come back for this question alone" in send("", "Add the question", **typed, first="stance").text
    assert project.codebook.named("topics").when == {"stance": ["for"]}
    assert [claim["questions"] for claim in codebooks.answer(ann, {"topics": []})] == [["topics"]] * 3
    page = send("topics", "Save the question", title="Which topics?", when=[])
    topics = project.codebook.named("topics")
    assert (topics.title, topics.when, topics.several) == ("Which topics?", {}, True)
    assert "Remove…" not in page.text
    send("topics", "Stop asking")
    assert not project.codebook.named("topics").asked
    send("topics", "Resume asking")
    assert project.codebook.named("topics").asked


def test_moving_keeps_the_main_question_and_a_condition_keeps_its_parent(project, send):
    send("", "Add the question", name="relevant", labels="yes,no", about="post")
    send("relevant", "Ask it earlier")
    assert names(project) == ["relevant", "label"] and project.codebook.main.name == "label"
    send("label", "Save the question", when="relevant:yes")
    assert "comes before it" in send("relevant", "Ask it later").text
    assert "Change its condition first" in send("relevant", "Remove").text
    send("relevant", "Add a label", title="Maybe")
    send("relevant", "Make it the main one")
    assert [label.name for label in project.labels] == ["yes", "no", "maybe"]
    assert send("label", "Remove").status_code == 200 and names(project) == ["relevant"]


def test_examples_follow_their_question_and_go_with_it(project, send):
    def examples(name):
        return guidelines.source(questions.named(project, name, several=True))[1]

    send("", "Add the question", name="topics", labels="jobs,health")
    guidelines.publish(questions.named(project, "topics"), None, "Read it all.", [["No work"]])
    send("topics", "Save the question", choices="several")
    assert examples("topics") == [["No work"], []]
    send("topics", "Remove")
    send("", "Add the question", name="tone", labels="calm,angry")
    assert examples("tone") == [[], []] and guidelines.source(project)[0] == "Read it all."


def test_previews_credit_and_deleting_allow_for_several_questions(site, project):
    codebooks.ask(project, *codebooks.VACCINES)
    answers = {"relevant": "yes", "stance": "positive", "topics": ["cost"]}
    codebooks.answer(site.member(project, "Ann"), answers)
    assert participation.sheet(project, None)["labelled"].values == [3]
    assert project_settings.effect_on_gold(project, {"min_votes": "2", "max_votes": "2"})["unsettled"] == 15
    assert status.size(project)["votes"] == 15
    status.delete(project, "study")
    site.run_jobs()
    assert projects.find("study") is None


def test_a_new_question_does_not_inherit_the_examples_of_a_removed_one(project):
    first = project.codebook.main
    codebooks.ask(project, first, codebooks.question("tone", "calm,angry"))
    guidelines.publish(project, None, "Read twice.", [["Yes!"]])
    guidelines.publish(tone := questions.named(project, "tone"), None, "Read twice.", [["Fine."], ["Never!"]])
    number = tone.variable.number
    codebooks.ask(project, first)
    codebooks.ask(project, first, codebooks.question("topic", "jobs,health"))
    topic = questions.named(project, "topic")
    assert (topic.variable.number, guidelines.source(topic)) == (number, ("Read twice.", [[], []]))
    assert guidelines.source(project)[1] == [["Yes!"], []]
