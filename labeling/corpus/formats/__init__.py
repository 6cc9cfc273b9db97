"""One reader a file. Each has `recognises(source)` and `open_table(source)`."""
