"""The seven public sets on which recipes are measured, each split by distinct text."""

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from training.text.encoder import configured_encoder, shared_encoder


@dataclass(frozen=True)
class LabelledSet:
    name: str
    language: str
    train: pd.DataFrame
    test: pd.DataFrame


def add_data_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, help="folder with umsab/, politicians/ and so on")
    parser.add_argument("--vectors", type=Path, help="an .npz file that keeps sentence vectors between runs")


@contextmanager
def cached_vectors(path: Path | None) -> Iterator[None]:
    name = configured_encoder()
    if path and name and path.exists():
        shared_encoder(name).remember(path.read_bytes())
    yield
    if path and name:
        path.write_bytes(shared_encoder(name).memory())


def load_sets(folder: Path) -> list[LabelledSet]:
    """Official splits where the set has them; otherwise a fixed random quarter is the test set."""
    sets = []
    for name, language in (("spanish", "es"), ("portuguese", "pt"), ("english", "en")):
        train, test = (_read(folder / "umsab" / f"{name}_{part}.csv") for part in ("train", "test"))
        sets.append(LabelledSet(f"UMSAB {name.title()}", language, train, test))
    for name, language in (("Spanish MPs", "es"), ("UK MPs", "en")):
        table = _read(folder / "politicians" / f"{language}_combined.csv", "full_text")
        sets.append(LabelledSet(name, language, *_split(table[table.label != "x"])))
    dutch = pd.concat(_read(folder / "dutch-mps" / f"polarity_{part}.csv") for part in ("train", "test"))
    sets.append(LabelledSet("Dutch MPs", "nl", *_split(dutch)))
    political = _read(folder / "political-or-not.csv", "rawText")
    return [*sets, LabelledSet("Political or not", "en", *_split(political))]


def _read(path: Path, text: str = "text") -> pd.DataFrame:
    return pd.read_csv(path, dtype=str).rename(columns={text: "text"})[["text", "label"]].dropna()


def _split(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    table = table.drop_duplicates("text")
    order = np.random.default_rng(0).permutation(len(table))
    cut = len(table) * 3 // 4
    return table.iloc[order[:cut]], table.iloc[order[cut:]]
