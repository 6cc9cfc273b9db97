"""What the estimator reads."""
