"""Which annotators to trust: the evidence, the decision to discard, and partisan lean."""
