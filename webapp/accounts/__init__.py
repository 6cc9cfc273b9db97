"""Who signs in: accounts, secret links and API tokens."""
