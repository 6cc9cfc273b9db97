"""From votes to gold. `crowd` and `verdict` run in every click; `fit` runs in the background."""
