"""The server: a store, actions on it, and four doors onto the actions (pages, API, commands, jobs)."""
