"""How many near-duplicates the banded search finds, against comparing all pairs."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.clicking import print_table
from labeling.corpus.copies import essences
from labeling.corpus.hashes import hash_texts
from labeling.corpus.near_duplicates import MIN_WORDS, WORD, NearDuplicates
from labeling.corpus.posts import read_posts

FILES = ["gop-debate-2015.csv", "covid-pt/Covid-Pol_Corpus_v2.0.csv", "dutch-mps/example_raw_tweets.tsv"]


def merged_by_all_pairs(texts, similarity):
    """The same rule without the short cut: a text joins any earlier first text that is similar enough."""
    vectors = TfidfVectorizer(analyzer=WORD.findall, binary=True, use_idf=False).fit_transform(texts)
    is_first = np.ones(len(texts), bool)
    for start in range(0, len(texts), 500):
        close = (vectors[start : start + 500] @ vectors.T).toarray() >= similarity - 1e-9
        for text, row in enumerate(close, start):
            is_first[text] = vectors[text].nnz < MIN_WORDS or not (row[:text] & is_first[:text]).any()
    return int((~is_first).sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder, rows = parser.parse_args().data / "tweets", []
    for name in FILES:
        posts = [text for table in read_posts(folder / name) for text in table["text"]]
        texts = list(dict.fromkeys(essences(posts)))
        keys = hash_texts(texts)
        for similarity in (0.8, 0.9):
            found = int((NearDuplicates(similarity).group(keys, texts, np.zeros_like(keys)) != keys).sum())
            exact = merged_by_all_pairs(texts, similarity)
            rows.append([name, len(texts), str(similarity), found, exact, f"{found / exact:.0%}"])
    print_table(["File", "Distinct texts", "Cosine", "Merged", "By all pairs", "Share"], rows)


if __name__ == "__main__":
    main()
