"""Where each item stands, derived from its votes and decisions."""
