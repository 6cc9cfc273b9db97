"""Published polls and results: reading them, and holding estimates against them."""
