"""A made-up election, for trying Tagvote: every post, poll, candidate and annotator is generated."""
