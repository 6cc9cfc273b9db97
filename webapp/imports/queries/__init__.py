"""What an import writes and removes."""
