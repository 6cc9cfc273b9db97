"""Server-rendered pages: one blueprint, `bp`, a module."""
