"""From raw text to tokens, counts, lexicon scores and sentence vectors."""
