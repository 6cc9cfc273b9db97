"""The JSON API. Each module adds routes with `routing.endpoint`, which also documents them."""
