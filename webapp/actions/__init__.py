"""Use cases, each written once. Pages, API routes, commands and jobs only call them."""
