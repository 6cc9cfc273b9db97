"""Classifiers, selection and estimates. Data in, results out: no Flask and no SQL."""
