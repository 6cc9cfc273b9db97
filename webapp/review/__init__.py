"""What a coordinator decides: contested and flagged items, and checks."""
