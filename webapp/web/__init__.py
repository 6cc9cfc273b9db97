"""What every page and API route stands on: the app factory, access, errors, charts and the server."""
