"""Background work: one kind of job a module. `webapp.runner` runs them."""
