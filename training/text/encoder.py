"""The optional sentence encoder. It touches PyTorch only on a cache miss."""

import html
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np

from labeling.errors import InputError
from training.archives import DamagedArchive, pack, unpack
from training.text.hardware import precision_for, unpadded_batches
from training.text.hashing import hash_words
from training.text.tokens import URL

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_TRANSFORMER = "FacebookAI/xlm-roberta-base"
HOW_TO_INSTALL = "Install it with: pip install '.[encoder]'"
_CACHE_SIZE = 100_000
# Texts between two reports of progress.
_BATCH = 512
MAX_TOKENS = 128


def configured_encoder(choice: str | None = None) -> str | None:
    """A hub id or folder: `choice`, else TAGVOTE_ENCODER, else the default. None if off or not installed."""
    name = choice or os.environ.get("TAGVOTE_ENCODER") or DEFAULT_ENCODER
    return name if name.lower() != "off" and find_spec("sentence_transformers") else None


def configured_transformer(choice: str | None = None) -> str | None:
    """What is fine-tuned. Whoever set TAGVOTE_ENCODER, also to off, gets no other download unasked."""
    named = choice or os.environ.get("TAGVOTE_FINETUNE") or os.environ.get("TAGVOTE_ENCODER")
    return configured_encoder(named or DEFAULT_TRANSFORMER)


class EncoderUnavailable(InputError):
    """The weights can't be loaded: a wrong name, or no network on first use."""


@contextmanager
def loading(name: str, hint: str) -> Iterator[None]:
    """Around the loading of any hub model, to name the cause if it fails."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, ImportError) as error:  # Some tokenizers need another package.
        cause = str(error).strip().partition("\n")[0]
        raise EncoderUnavailable(f"The model {name!r} could not be loaded ({cause}). {hint}") from error


class SentenceEncoder:
    def __init__(self, name: str) -> None:
        self.name = name
        self.computed = 0
        self._vectors: dict[int, np.ndarray] = {}

    def encode(self, texts: Iterable[str], progress: Callable[[float], None] | None = None) -> np.ndarray:
        plain = [plain_text(text) for text in texts]
        hashes = hash_words(plain).tolist()
        if len(self._vectors) > _CACHE_SIZE:
            self._vectors = {each: self._vectors[each] for each in hashes if each in self._vectors}
        missing = {each: text for each, text in zip(hashes, plain, strict=True) if each not in self._vectors}
        queue = sorted(missing, key=lambda each: len(missing[each]))
        for start in range(0, len(queue), _BATCH):
            if progress:
                progress(start / len(queue))
            batch = queue[start : start + _BATCH]
            self._vectors.update(zip(batch, self._run([missing[each] for each in batch]), strict=True))
            self.computed += len(batch)
        return np.array([self._vectors[each] for each in hashes], dtype=np.float32)

    def memory(self) -> bytes:
        """The vectors known so far, for `remember` in another process."""
        hashes, vectors = np.array(list(self._vectors), np.uint64), np.array(list(self._vectors.values()))
        return pack({"encoder": self.name, "hashes": hashes, "vectors": vectors})

    def remember(self, memory: bytes | None) -> None:
        """Bytes that are damaged, or from another encoder or release, are ignored."""
        with suppress(DamagedArchive, KeyError):
            archive = unpack(memory)
            if archive["encoder"] == self.name:
                self._vectors.update(zip(archive["hashes"].tolist(), archive["vectors"], strict=True))

    def _run(self, texts: list[str]) -> np.ndarray:
        mask = self._model.preprocess(texts).get("attention_mask")
        batches = list(unpadded_batches(np.zeros(len(texts)) if mask is None else mask.sum(1).numpy()))
        vectors = np.vstack([self._run_batch([texts[row] for row in rows]) for rows in batches])
        return vectors[np.argsort(np.concatenate(batches))]

    def _run_batch(self, texts: list[str]) -> np.ndarray:
        import torch

        model = self._model
        features = model.preprocess(texts)
        with torch.inference_mode():
            output = model({k: v.to(model.device) if torch.is_tensor(v) else v for k, v in features.items()})
        if layers := output.get("all_layer_embeddings"):
            # The last layer is tuned to paraphrase and forgets tone, so average the upper half.
            vectors = torch.stack(layers[len(layers) // 2 :]).float().mean(0).mean(1)
        else:
            vectors = output["sentence_embedding"]
        return vectors.float().cpu().numpy().astype(np.float16)

    @cached_property
    def _model(self) -> Any:
        from sentence_transformers import SentenceTransformer

        with loading(self.name, "Set TAGVOTE_ENCODER to a hub id, a folder or off."):
            model = SentenceTransformer(self.name, config_kwargs={"output_hidden_states": True})
        if (model.max_seq_length or 0) > MAX_TOKENS and hasattr(model[0], "auto_model"):
            model.max_seq_length = MAX_TOKENS
        return model.to(precision_for(model.device)).eval()


@cache
def shared_encoder(name: str) -> SentenceEncoder:
    """One per process, so that folds, refits and clones encode no text twice."""
    return SentenceEncoder(name)


def only_vectors_of(batches: Iterable[Iterable[str]], memory: bytes) -> bytes | None:
    """An encoder's `memory` without the vectors of other texts. None if it is damaged."""
    try:
        archive = unpack(memory)
        hashes, vectors = archive["hashes"], archive["vectors"]
    except (DamagedArchive, KeyError):
        return None
    kept = np.zeros(len(hashes), bool)
    for texts in batches:
        kept |= np.isin(hashes, hash_words([plain_text(text) for text in texts]))
    return memory if kept.all() else pack({**archive, "hashes": hashes[kept], "vectors": vectors[kept]})


def plain_text(text: str) -> str:
    return " ".join(URL.sub(" ", html.unescape(text)).split())
