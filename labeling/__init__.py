"""Corpora, votes, agreement and consensus. Data in, results out: no Flask and no SQL."""
