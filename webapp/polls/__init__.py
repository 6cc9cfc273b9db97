"""Published polls, and the estimates held against them."""
