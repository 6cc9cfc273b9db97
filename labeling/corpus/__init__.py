"""From the files that researchers hold to posts, items and existing labels."""
