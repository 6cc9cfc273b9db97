"""A project's posts and items, and searching them."""
