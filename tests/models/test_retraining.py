import json
import re

import numpy as np
import pytest
from sqlalchemy import update

from tests.fixtures import make
from tests.models.made_up import label_of, made_up
from tests.support.forms import form_on
from training import cycle
from training.archives import unpack
from training.recipe import FORMAT
from webapp.db import blobs
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Decision
from webapp.db.tables.server import Job
from webapp.gold import tallies
from webapp.models import fitting, models, retraining, training
from webapp.models.queries import predictions
from webapp.operations import backups
from webapp.projects import projects, stamps
from webapp.quality import rulings, settling
from webapp.runner import execution, job_queue, registry
from webapp.sampling import lineups, stream

API = "/api/v1/projects/study"
PAGE = "/p/study/models"
LATER = 10**6


def truthful(claim):
    return label_of(claim["text"])


@pytest.fixture
def study(site):
    """200 made-up items, of which a sample of 40 is labelled."""
    project = site.project(labels="sentiment", votes="1", repeat_share=0)
    site.texts = made_up(200)[0]
    site.add_items(project, site.texts)
    site.ana, site.boss = site.member(project, "ana"), site.member(project, "boss", "coordinator")
    site.label(site.ana, truthful, 40)
    return project


def predicted(project):
    return [project.labels[label].name for label in predictions.load(project).best]


def test_training_scores_on_every_label_predicts_every_item_and_tilts_the_draw(site, study):
    api = site.api(site.boss)
    first, second = (api.post(f"{API}/train").json["id"] for _ in range(2))
    site.run_jobs()

    assert first == second
    (model,) = api.get(f"{API}/models").json["results"]
    assert (model["gold"], model["scored"], model["basis"], model["active"]) == (40, 40, "sample", True)
    assert model["macro_f1"]["low"] < model["macro_f1"]["high"]
    assert np.sum(api.get(f"{API}/models/1").json["confusion"]) == 40
    assert np.mean(np.array(predicted(study)) == [label_of(text) for text in site.texts]) > 0.9
    assert site.label(site.ana, truthful, 40) == 40
    again = training.train_now(study)
    assert (again["scored"], again["gold"], again["weighted"], model["weighted"]) == (80, 80, True, False)
    assert "The scores are weighted" in site.client(site.boss).get("/p/study/models").text


def test_scores_on_imported_labels_say_so_and_are_cross_fitted(site):
    project = site.project(labels="sentiment")
    random = np.random.default_rng(0)
    items = site.add_items(project, ["".join(random.choice(list("abcdefgh"), 12)) for _ in range(90)])
    noise = random.integers(3, size=90).tolist()
    with writing():
        for item, label in zip(items, noise, strict=True):
            db.session.add(Decision(project_id=project.id, item_id=item, label=label, source="imported"))
        db.session.flush()
        tallies.rejudge(project, items)
    model = training.train_now(project)

    assert model["basis"] == "imported"
    assert (predictions.load(project).best == noise).mean() == pytest.approx(
        model["accuracy"]["value"], abs=1e-3
    )
    assert model["accuracy"]["value"] < 0.6
    assert "rest on imported labels" in site.client(site.member(project, "rea", "researcher")).get(PAGE).text


def test_a_discarded_annotators_gold_is_not_trained_on_and_too_few_labels_say_so(site, study):
    rulings.rule(study, site.boss, site.ana, "discard")
    client = site.client(site.boss)
    client.post(f"{PAGE}/train")
    site.run_jobs()

    assert "at least 10 settled items, and there are 0" in client.get(PAGE).text
    assert predictions.load(study) is None
    assert site.label(site.member(study, "ben"), truthful, 3) == 3


def test_retraining_follows_the_gold_and_rests_in_between(site, study):
    def due(seconds_later):
        settling.settle(study)
        with writing():
            times = {moment: moment - seconds_later for moment in (Job.started_at, Job.finished_at)}
            db.session.execute(update(Job).values(times))
        retraining.request_if_due(study)
        kinds = [job.kind for job in job_queue.active(study.id)]
        site.run_jobs()
        return kinds

    assert due(0) == ["train"]
    site.label(site.ana, truthful, 5)
    assert due(600) == []
    assert due(1800) == ["train"]
    site.label(site.ana, truthful, 20)
    assert due(0) == []
    assert due(700) == ["train"]
    assert due(LATER) == []
    site.api(site.boss).patch(f"{API}/training", json={"automatic": False, "strategy": "entropy"})
    site.run_jobs()
    site.label(site.ana, truthful, 25)
    assert due(2 * LATER) == []
    site.add_items(study, ["a later import zorp"])
    assert due(2 * LATER) == ["rank"]
    assert predicted(study)[200:] == ["positive"]


def test_a_request_cancels_the_automatic_training_whose_model_it_would_replace(site, study):
    retraining.request_if_due(study)
    (automatic,) = job_queue.active(study.id)
    compared = training.request(study, site.boss, use=False)
    assert job_queue.get(automatic.id).status == "queued"
    asked = training.request(study, site.boss)
    assert [job.id for job in job_queue.active(study.id)] == [compared, asked]
    site.run_jobs()

    running = job_queue.start(execution.request("train", study, automatic=True), "its mutex").id
    training.train_now(study)
    assert job_queue.get(running).cancel_requested
    asked = training.request(study, site.boss)
    followed = re.findall(r'data-job="\S*/(\d+)"', site.client(site.boss).get(PAGE).text)
    assert followed == [str(asked)]


def test_a_cancelled_training_publishes_nothing(site, study):
    training.train_now(study)
    before = stamps.of(study, "model")
    job_id = training.request(study, site.boss, "chile-nb")

    def cancel_while_scoring(fraction, message):
        if message.startswith("Predicting"):
            raise registry.Cancelled

    execution.execute(job_id, cancel_while_scoring)
    assert job_queue.get(job_id).status == "cancelled"
    assert stamps.of(study, "model") == before
    assert [model.recipe for model in models.newest_first(study, 9)] == ["auto"]
    assert training.train_now(study)["model"] == 2
    assert len(blobs.names(study.id, "model/")) == 3


def test_corrupt_files_are_made_again_from_recipe_seed_and_gold(site, study):
    training.train_now(study, seed=7)
    before = predictions.load(study).probabilities
    site.label(site.ana, "negative", 10)
    for name in blobs.names(study.id, "model/"):
        blobs.put(study.id, name, b"not a model")
    assert predictions.load(study) is None
    training.bring_up_to_date(study)
    np.testing.assert_allclose(predictions.load(study).probabilities, before, atol=1e-6)

    blobs.delete(study.id, models.blob_name(models.active(study), "fitted"))
    job = site.api(site.boss).post(f"{API}/models/1/try", json={"text": "kaban grax"}).json
    site.run_jobs()
    assert job_queue.get(job["id"]).result["label"] == "negative"


def test_a_model_stored_with_older_hashes_is_fitted_again_before_it_answers(site):
    backups.restore(make.FOLDER / "schema-0001.zip", lambda *_: None)
    project = projects.named("study")
    model = models.active(project)
    facts, stamp = model.facts, stamps.of(project, "model")

    def stored_format():
        header = unpack(blobs.get(project.id, models.blob_name(model, "fitted")))["header"]
        return json.loads(header.tobytes())["format"]

    assert stored_format() == 1
    asked = [training.request_try(project, 1, f"a {word} plan") for word in ("lovely", "dreadful")]
    site.run_jobs()
    assert [job_queue.get(job_id).result["label"] for job_id in asked] == ["positive", "negative"]
    assert stored_format() == FORMAT
    assert (models.active(project).facts, stamps.of(project, "model")) == (facts, stamp)


@pytest.mark.database("sqlite")
def test_a_model_stored_before_the_one_stream_tilts_the_draw_and_keeps_its_predictions(site):
    backups.restore(make.FOLDER / "schema-0001.zip", lambda *_: None)
    project = projects.named("study")
    models.change_settings(project, automatic=False)
    models.change(models.active(project), corpus=stamps.of(project, "corpus"))
    stamp = stamps.of(project, "model")
    retraining.request_if_due(project)
    site.run_jobs()
    assert len(np.unique(lineups.records(lineups.live(project))["rate"])) > 5
    assert stamps.of(project, "model") == stamp and not stream.lacks_scores(project)


@pytest.mark.database("sqlite")
def test_only_the_pool_is_encoded(site, study, letter_encoder, monkeypatch):
    monkeypatch.setattr(cycle, "ENCODE_LIMIT", 50)
    monkeypatch.setattr(cycle, "_FIRST_POOL", 60)
    training.train_now(study)
    fitted, stored = fitting.load_with_gold(study, models.active(study)), predictions.load(study)
    in_pool, new = np.isin(stored.item_ids, fitted.pool), ~np.isin(stored.item_ids, fitted.item_ids)
    encoded, sparse = (form.predict_proba(site.texts) for form in (fitted.recipe, fitted.recipe.quick()))
    assert in_pool.sum() == 60 and abs(encoded - sparse).max() > 0.01
    expected = np.where(in_pool[:, None], encoded, sparse)
    np.testing.assert_allclose(stored.probabilities[new], expected[new], atol=1e-5)


def test_recipes_are_compared_tried_and_restored_on_the_pages(site, study):
    client, api = site.client(site.boss), site.api(site.boss)
    client.post(f"{PAGE}/train")
    after = form_on(client.get(PAGE), "Train a recipe").send(client, True, recipe="chile-nb", compare="1")
    assert form_on(after, "Train a recipe").fields["recipe"] == "chile-nb"
    site.run_jobs()
    assert models.active(study).recipe == "auto"
    assert "chile-nb" in client.get(f"{PAGE}/compare").text
    assert "<svg" in client.get(f"{PAGE}/1/curve.svg").text

    refused = form_on(client.get(f"{PAGE}/1"), "Classify").send(client, text="long" * 2000)
    assert form_on(refused, "Classify").fields["text"] == "long" * 2000
    answer = client.post(f"{PAGE}/1/try", data={"text": "<b>zorp</b>"}).location
    site.run_jobs()
    shown = client.get(answer).text
    assert "&lt;b&gt;zorp" in shown
    assert "Answer" in shown

    api.post(f"{API}/models/2/restore")
    site.run_jobs()
    assert "In use: model 2 (chile-nb)" in client.get(PAGE).text
    assert "chile-nb" in [recipe["name"] for recipe in api.get("/api/v1/recipes").json]
    assert api.get(f"{API}/training").json == {"automatic": True, "strategy": "mixed"}
    assert api.get(f"{API}/models/3").status_code == 404
    for body in ({"recipe": "bert"}, {"recipe": 3}, {"seed": -1}, {"use": "no"}):
        assert api.post(f"{API}/train", json=body).status_code == 400
    assert site.api(site.ana).post(f"{API}/train").status_code == 403


@pytest.mark.database("sqlite")
def test_compare_shows_every_ticked_model(site, study):
    for _ in range(8):
        training.train_now(study, "brazil", use=False)
    page = site.client(site.boss).get(f"{PAGE}/compare", query_string={"model": list(range(1, 9))})
    assert re.findall(r">Model (\d)<", page.text) == list("12345678")
