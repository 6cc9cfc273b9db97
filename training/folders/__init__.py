"""Estimates over a folder of Parquet files that is too large to import.

`reading` turns each part of a file into a `ledger`: a few numbers for each post. Ledgers are sorted by
the texts' fingerprints, so a range of fingerprints holds all copies of its texts, from any file.
`drawing` and `adding_up` work on one such bucket at a time.
"""
