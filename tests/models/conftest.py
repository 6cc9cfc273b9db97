import numpy as np
import pytest

from training.text import encoder


@pytest.fixture
def letter_encoder(monkeypatch):
    """Stands in for the sentence encoder, which takes ten seconds to load."""

    def vectors(self, texts):
        return np.array([[len(text), text.count("a"), text.count("o")] for text in texts], np.float16)

    monkeypatch.setattr(encoder, "find_spec", bool)
    monkeypatch.setattr(encoder.SentenceEncoder, "_run", vectors)
    monkeypatch.setenv("TAGVOTE_ENCODER", "letter-counts")
