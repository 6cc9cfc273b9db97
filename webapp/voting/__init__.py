"""The click: claims, votes and the labelling page."""
