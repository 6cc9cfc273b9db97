"""How good the annotators are: settling, agreement and discarding."""
