"""Collecting posts as they appear, and honouring their deletion."""
