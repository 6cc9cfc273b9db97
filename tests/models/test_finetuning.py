"""The finetune recipe, on a tiny encoder with random weights."""

import re

import numpy as np
import pandas as pd
import pytest

from labeling.corpus.options import Options
from labeling.errors import InputError
from tests.models.made_up import CUES, FILLER, label_of, made_up
from training.recipes import make_recipe
from training.storage import dump_model, load_model
from training.text.encoder import SentenceEncoder
from training.text.tweets import Tweets
from webapp.db import blobs
from webapp.imports import importing
from webapp.models import classifying, fitting, models, retraining, training
from webapp.models.queries import predictions
from webapp.runner import job_queue

pytestmark = pytest.mark.torch
SPECIAL = {"pad_token": "[PAD]", "unk_token": "[UNK]", "sep_token": "[SEP]", "cls_token": "[CLS]"}
ODD_TEXTS = ["", " ", "🙂", "http://example.org", "[PAD] [SEP]", "zorp " * 5000]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    import transformers

    transformers.set_seed(0)
    words = [*SPECIAL.values(), "[MASK]", *FILLER, *(word for cues in CUES.values() for word in cues), "ada"]
    sizes = {"hidden_size": 48, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2}
    folder = tmp_path_factory.mktemp("tiny")
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    vocabulary = {word: at for at, word in enumerate(words)}
    transformers.BertTokenizer(vocab=vocabulary, **SPECIAL).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def tuned(site, tiny, monkeypatch):
    """A study of 100 items with 40 labels, whose finetune model is in use."""
    monkeypatch.setenv("TAGVOTE_FINETUNE", tiny)
    project = site.project(labels="sentiment", votes="1", repeat_share=0)
    site.texts = made_up(100)[0]
    site.add_items(project, site.texts)
    site.ana, site.boss = site.member(project, "ana"), site.member(project, "boss", "coordinator")
    site.label(site.ana, lambda claim: label_of(claim["text"]), 40)
    site.api(site.boss).post("/api/v1/projects/study/train", json={"recipe": "finetune"})
    site.run_jobs()
    return project


def test_it_learns_takes_any_text_and_survives_storage(tiny):
    (texts, labels), (new, truth) = made_up(90), made_up(60, seed=1)
    model = make_recipe("finetune", transformer=tiny).fit(texts, labels)
    assert model.score(new, truth) > 0.85
    probabilities = model.predict_proba(ODD_TEXTS + new)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(load_model(dump_model(model)).predict_proba(ODD_TEXTS + new), probabilities)
    np.testing.assert_allclose(model.predict_proba(new[-1:]), probabilities[-1:], atol=1e-5)
    again = make_recipe("finetune", transformer=tiny).fit(texts, labels)
    np.testing.assert_array_equal(again.predict_proba(ODD_TEXTS + new), probabilities)


def test_tuning_changes_the_encoder_for_the_better_and_only_for_that_fit(tiny, monkeypatch):
    from training.text import finetuning

    monkeypatch.setattr(finetuning, "_RATES", {"down": 0.01, "up": 0.01, "head": 0})
    transformer, (texts, labels) = finetuning.shared_transformer(tiny), made_up(150)
    tokens, y = transformer.tokenize([(text,) for text in texts]), np.unique(labels, return_inverse=True)[1]
    vectors = transformer.vectors(tokens)
    fit = transformer.fit(tokens[:100], vectors[:100], y[:100], 3, 0, lambda share: None)
    unchanged = {name: array * (not name.endswith(" up")) for name, array in fit.items()}

    def margin(fit):
        scores = transformer.scores(fit, tokens[100:])
        return (scores[np.arange(50), y[100:]] - scores.mean(axis=1)).mean()

    assert margin(fit) > 1.2 * margin(unchanged) > 0
    np.testing.assert_array_equal(transformer.vectors(tokens), vectors)


@pytest.mark.parametrize("column", ["target", "context"])
def test_the_transformer_reads_the_target_and_the_quoted_text(tiny, column):
    def tweets(seed):
        texts, labels = made_up(90, seed)
        own, cues = zip(*(text.rsplit(" ", 1) for text in texts), strict=True)
        return {"text": own, column: cues}, labels

    model = make_recipe("finetune", transformer=tiny).fit(*tweets(0))
    model.state_["blend"] = np.array([1.0, 0, 0, 0, 0])  # without auto
    assert model.score(*tweets(1)) > 0.7


def test_no_fit_sees_an_item_that_it_is_scored_on_or_a_copy(tiny, monkeypatch):
    from training.text.finetuning import Transformer

    fit, scores, seen, scored = Transformer.fit, Transformer.scores, {}, []

    def noting_fit(self, tokens, *rest):
        found = fit(self, tokens, *rest)
        seen[id(found)] = set(map(tuple, tokens))
        return found

    def checking_scores(self, fit, tokens, *rest):
        assert len(seen[id(fit)]) > 10 and not seen[id(fit)] & set(map(tuple, tokens))
        scored.extend(tokens)
        return scores(self, fit, tokens, *rest)

    monkeypatch.setattr(Transformer, "fit", noting_fit)
    monkeypatch.setattr(Transformer, "scores", checking_scores)
    texts, labels = made_up(40)[0], np.random.default_rng(1).choice(["a", "b"], 40)
    tweets, y = Tweets.of(texts + [f"{text} http://example.org" for text in texts]), np.tile(labels, 2)
    model = make_recipe("finetune", transformer=tiny).fit(tweets, y)
    assert len(scored) == 80
    assert (model.classes_[model.held_out(tweets, y).argmax(axis=1)] == y).mean() < 0.75


def test_a_label_with_one_example_and_too_few_texts(tiny):
    texts = made_up(12)[0]
    model = make_recipe("finetune", transformer=tiny).fit(texts, ["rare"] + ["usual"] * 11)
    assert np.isfinite(model.predict_proba(texts)).all()
    with pytest.raises(InputError, match="more different texts"):
        make_recipe("finetune", transformer=tiny).fit(["zorp"] * 12, ["a", "b"] * 6)


def test_an_encoder_that_cannot_be_loaded_is_named(tiny, tmp_path):
    with pytest.raises(InputError, match=r"could not be loaded.*TAGVOTE_FINETUNE"):
        make_recipe("finetune", transformer=str(tmp_path)).fit(*made_up(20))


def test_progress_rises_in_small_steps_and_cancelling_leaves_the_encoder_as_it_was(tiny):
    recipe, gold, shares = make_recipe("finetune", transformer=tiny), made_up(60), []
    expected = recipe.fit(*gold, progress=shares.append).predict_proba(gold[0])
    assert 0 <= np.diff(shares).min() <= np.diff(shares).max() < 0.1 and shares[-1] > 0.9

    def cancel(share):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make_recipe("finetune", transformer=tiny).fit(*gold, progress=cancel)
    np.testing.assert_array_equal(recipe.predict_proba(gold[0]), expected)


def test_a_sentence_vector_does_not_depend_on_the_other_texts(tiny):
    texts = [" ".join(FILLER[:length]) for length in (9, 2, 20, 2, 5)]
    alone = [SentenceEncoder(tiny).encode([text])[0] for text in texts[1:3]]
    np.testing.assert_allclose(SentenceEncoder(tiny).encode(texts)[1:3], alone, atol=2e-3)


@pytest.mark.database("sqlite")
def test_a_study_is_corrected_by_held_out_predictions_and_is_not_fine_tuned_unasked(site, tuned, monkeypatch):
    model = models.active(tuned)
    fitted, stored = fitting.load_with_gold(tuned, model), predictions.load(tuned)
    gold = np.isin(stored.item_ids, fitted.item_ids)
    assert (model.recipe, gold.sum()) == ("finetune", 40)
    np.testing.assert_array_equal(stored.probabilities[gold], fitted.held_out(3))
    assert "not retrained by itself" in site.client(site.boss).get("/p/study/models").text

    report = site.api(site.boss).get("/api/v1/projects/study/report").text
    assert re.search(r"It includes tiny\d*, fine-tuned", report)

    monkeypatch.setattr(retraining, "SHORTEST_REST_SECONDS", 0)
    monkeypatch.setattr(retraining, "REST", 0)
    site.label(site.ana, lambda claim: label_of(claim["text"]), 30)
    site.add_items(tuned, added := made_up(5, seed=1)[0])
    predict, read = fitting.Fitted.predict, []
    monkeypatch.setattr(
        fitting.Fitted, "predict", lambda *given: read.extend(given[2].text) or predict(*given)
    )
    site.run_jobs()
    retraining.request_if_due(tuned)
    site.run_jobs()
    assert [each.number for each in models.newest_first(tuned)] == [1]
    later = predictions.load(tuned).probabilities
    assert read == added and len(later) == 105
    np.testing.assert_array_equal(later[:100], stored.probabilities)

    monkeypatch.setattr(models, "_KEPT_FITTED", 1)
    training.train_now(tuned)
    assert fitting.load(tuned, model).choices_ == fitted.recipe.choices_
    blobs.put(tuned.id, models.blob_name(model, "fitted"), b"damaged")
    with pytest.raises(InputError, match="Train a new model"):
        fitting.load(tuned, model)
    assert not job_queue.latest(tuned.id, "refit")


@pytest.mark.database("sqlite")
def test_it_takes_machine_labels_and_loads_only_the_encoder_that_the_server_names(
    site, tiny, tmp_path, monkeypatch
):
    monkeypatch.setenv("TAGVOTE_FINETUNE", tiny)
    tuned, file, (texts, labels) = site.project(labels="sentiment"), tmp_path / "in.csv", made_up(40)
    pd.DataFrame({"text": texts, "label": labels, "guess": labels}).to_csv(file, index=False)
    importing.import_files(tuned, [file], Options(label="label", predicted=("guess",)))
    assert training.train_now(tuned, "finetune")["sources"] == ["guess"]

    monkeypatch.setenv("TAGVOTE_FINETUNE", "another/encoder")
    with pytest.raises(InputError, match="set TAGVOTE_FINETUNE to it"):
        classifying.labeller_of(tuned, models.active(tuned), None, print)
