"""Gold, votes and predictions as files."""
