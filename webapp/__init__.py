"""The server: a folder for each feature, with its queries, its use cases and its doors."""
