"""Which new item is handed out next, and which items form the random sample."""
