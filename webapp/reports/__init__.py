"""Charts of the estimates, and the report that stands alone."""
